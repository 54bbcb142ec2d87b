#include "db/mysql/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "db/failure.hpp"
#include "db/socket.hpp"

namespace redoubt::db::mysql {
namespace {

// Whoever can time a statement out without losing the session gets the first chance.
constexpr Duration mariadb_head_start = 1s;
constexpr Duration mysql_head_start = 200ms;

Duration connect_time(const Address& address) {
  const auto found = address.options.find("connect_timeout");
  return found == address.options.end() ? limits::connect_time : std::stoi(found->second) * 1s;
}

// Ids repeat across servers and restarts. With the client's address they name one session.
std::string process_query(std::string_view id) {
  return fmt::format(
      "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id, HOST), COMMAND "
      "FROM information_schema.PROCESSLIST WHERE ID = {}",
      id);
}

}  // namespace

Session::Session(const Address& address)
    : address_(address), link_(address, connect_time(address)), used_(real_now()) {
  try {
    set_up();
  } catch (const Error& error) {
    throw as_outage(error);
  }
}

void Session::set_up() {
  const Patience patience{.time = limits::connect_time};
  // MySQL cannot time out idle transactions alone, so there idle sessions go as well.
  const Result facts = link_.query(
      fmt::format("SET NAMES utf8mb4;"
                  "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;"
                  "SET SESSION autocommit = 1, completion_type = 0, sql_safe_updates = 0, "
                  "sql_select_limit = 18446744073709551615, net_write_timeout = {1}, {0} = {1}, "
                  "sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES');"
                  "SELECT CONNECTION_ID(), VERSION(), @@max_allowed_packet",
                  link_.is_mariadb() ? "idle_transaction_timeout" : "wait_timeout",
                  limits::abandoned_transaction_time / 1s),
      patience);
  const Row& row = facts.rows.at(0);
  id_ = row.at(0).value_or("0");
  const std::string version = row.at(1).value_or("");
  version_ = (link_.is_mariadb() ? "MariaDB " : "MySQL ") + version.substr(0, version.find('-'));
  packet_bytes_ = static_cast<std::size_t>(text::to_integer(row.at(2).value_or("")).value_or(0));

  const Result process = link_.query(process_query(id_), patience);
  if (!process.rows.empty()) fingerprint_ = process.rows[0].at(0).value_or("");
}

bool Session::stale() const {
  const bool expiring =
      !link_.is_mariadb() &&
      real_now() - used_ > limits::abandoned_transaction_time - limits::silence_grace;
  return link_.broken() || expiring || closed_while_idle(link_.socket());
}

void Session::mark_used() { used_ = real_now(); }

std::string Session::timeout_setting(Duration timeout) const {
  const std::int64_t milliseconds = std::clamp<std::int64_t>(
      std::chrono::ceil<std::chrono::milliseconds>(timeout).count(), 1, INT32_MAX);
  // SLEEP() swallows MySQL's limit and reports success, so that one is only for a client that has
  // gone: it comes after the deadline here.
  const std::string limit =
      link_.is_mariadb()
          ? fmt::format("max_statement_time = {}.{:03}", milliseconds / 1000, milliseconds % 1000)
          : fmt::format("max_execution_time = {}",
                        milliseconds + limits::abandoned_transaction_time / 1ms);
  return fmt::format("SET SESSION innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}, {1}",
                     (milliseconds + 999) / 1000, limit);
}

Patience Session::patience(Duration timeout) {
  return {.time = timeout + (link_.is_mariadb() ? mariadb_head_start : mysql_head_start),
          .overdue = [this, timeout] { stop_overdue(timeout); }};
}

void Session::stop_overdue(Duration timeout) {
  const Instant asked = real_now();
  const auto answered = [this](Duration wait) {
    return wait_for(link_.socket(), {.read = true}, wait).any();
  };
  bool stopped = false;
  try {
    const Patience brief{.time = limits::silence_grace};
    Link side(address_, brief.time);
    const Result process = side.query(process_query(id_), brief);
    if (answered(0s)) return;
    // An idle session means that the network, not the statement, is slow.
    if (!process.rows.empty() && process.rows[0].at(0) == fingerprint_ &&
        process.rows[0].at(1) == "Query") {
      // KILL QUERY could be swallowed, or hit the next statement.
      side.query("KILL CONNECTION " + id_, brief);
      stopped = true;
    }
  } catch (const Error&) {
    stopped = false;  // the server is at fault, unless it answers after all
  }
  if (stopped) {
    throw failure(
        Error::Kind::timeout,
        fmt::format("the statement, or its wait for a lock, took more than {} and was stopped",
                    describe(timeout)));
  }
  if (answered(asked + limits::silence_grace - real_now())) return;
  throw server_silent(address_.shown, timeout + limits::silence_grace);
}

}  // namespace redoubt::db::mysql
