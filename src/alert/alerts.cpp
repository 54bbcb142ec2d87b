#include "alert/alerts.hpp"

#include "core/limits.hpp"
#include "log/log.hpp"

namespace redoubt::alert {
namespace {

constexpr auto database = "database";
constexpr Duration grouping = 1min;
constexpr Duration database_calm = 3s;

}  // namespace

void Alerts::raise(const std::string& subject, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (open_.size() >= limits::open_alerts && !open_.contains(subject)) return;
  if (open_.insert_or_assign(subject, clock_.steady()).second) log::error("ALERT {}", text);
}

void Alerts::resolve(const std::string& subject, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (open_.erase(subject) > 0) log::info("RESOLVED {}", text);
}

void Alerts::tell(const std::string& text, bool is_trouble) {
  log::write(is_trouble ? log::Level::error : log::Level::info,
             (is_trouble ? "ALERT " : "") + text);
}

void Alerts::one_of_many(const std::string& text, const std::string& more) {
  const std::scoped_lock lock(mutex_);
  const bool room = series_.size() < limits::open_alerts || series_.contains(more);
  const auto [entry, first] = series_.try_emplace(
      room ? more : "more alerts of various kinds. See `redoubt status`", Series{clock_.steady()});
  if (first) {
    log::error("ALERT {}", text);
  } else {
    ++entry->second.untold;
  }
}

void Alerts::dead(const std::string& topic, MessageId id, const std::string& cause) {
  one_of_many(
      fmt::format(
          "topic {0}: message {1} is DEAD and holds back its key: {2}. See `redoubt show {1}`, "
          "then `redoubt retry {1}`, or at the source `redoubt discard {1}`",
          topic, id.row, cause),
      fmt::format("more DEAD in topic {0}: {1}. See `redoubt list --topic {0} --status DEAD`",
                  topic, cause));
}

void Alerts::set_aside(const std::string& kafka_topic, const std::string& cause) {
  one_of_many(
      fmt::format("a record on Kafka topic {} is set aside in redoubt_rejects: {}. Find out who "
                  "writes there; `redoubt status` counts them",
                  kafka_topic, cause),
      fmt::format("more records on Kafka topic {} are set aside in redoubt_rejects", kafka_topic));
}

void Alerts::database_away(const std::string& why) {
  raise(database, fmt::format("the database is away: {}. Nothing is lost; Redoubt waits for it. "
                              "`redoubt doctor` tests the connection",
                              why));
}

void Alerts::database_answered() {
  const std::scoped_lock lock(mutex_);
  const auto found = open_.find(database);
  if (found == open_.end() || clock_.steady() - found->second < database_calm) return;
  open_.erase(found);
  log::info("RESOLVED the database is back");
}

void Alerts::tell_counts(Instant older_than) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(series_, [&](const auto& entry) {
    const auto& [more, series] = entry;
    if (series.since > older_than) return false;
    if (series.untold > 0) log::error("ALERT {} {}", series.untold, more);
    return true;
  });
}

Duration Alerts::step() {
  tell_counts(clock_.steady() - grouping);
  return 5s;
}

bool Alerts::drain() {
  tell_counts(Instant::max());
  return true;
}

}  // namespace redoubt::alert
