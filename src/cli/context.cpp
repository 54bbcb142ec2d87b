#include "cli/context.hpp"

#include <fmt/core.h>

#include <ctime>

#include "ops/messages.hpp"
#include "store/schema.hpp"

namespace redoubt::cli {
namespace {

// Without a zone a time is UTC, like all that Redoubt prints.
std::optional<Timestamp> parse_date(std::string text) {
  if (text.size() > 10 && text[10] == ' ') text[10] = 'T';
  Duration fraction = 0s;
  if (const std::size_t dot = text.find('.'); dot != std::string::npos) {
    const std::size_t end = text.find_first_not_of("0123456789", dot + 1);
    fraction = Duration{std::stol((text.substr(dot + 1, end - dot - 1) + "000000").substr(0, 6))};
    text.erase(dot, end - dot);
  }
  for (const char* format :
       {"%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d"}) {
    std::tm parts{};
    const char* rest = strptime(text.c_str(), format, &parts);
    if (rest == nullptr || *rest != '\0' || text.find('-') != 4) continue;
    const std::chrono::seconds offset{parts.tm_gmtoff};
    const int day = parts.tm_mday;
    const Timestamp time{std::chrono::seconds{timegm(&parts)}};
    if (parts.tm_mday == day) return time + fraction - offset;  // no 30 February
  }
  return std::nullopt;
}

std::optional<Timestamp> parse_time(std::string_view flag, const std::optional<std::string>& text,
                                    Timestamp now) {
  if (!text) return std::nullopt;
  if (const auto age = config::parse_duration(*text)) return now - *age;
  if (const auto date = parse_date(*text)) return date;
  throw ops::BadRequest(fmt::format(
      "{}: \"{}\" is not a time; write an age such as 2h, or 2026-01-31 or 2026-01-31T08:00:00Z",
      flag, *text));
}

}  // namespace

Context::Context(const Options& options)
    : options_(options),
      config_(config::load(options.config)),
      session_(db::open(config_.database, clock_), clock_) {}

const store::Session& Context::checked_session() const {
  store::require_schema(session_, config_.name);
  return session_;
}

peer::Seams Context::seams() {
  if (!transport_) transport_ = http::make_transport();
  return {clock_, random_, *transport_};
}

store::Side Context::side() const {
  const bool only_receives = config_.is_receiver() && !config_.is_relay();
  return options_.inbox || only_receives ? store::Side::inbox : store::Side::outbox;
}

void Context::require_source(std::string_view command) const {
  if (side() == store::Side::outbox) return;
  throw ops::BadRequest(
      fmt::format("this config is a receiver's; run `redoubt {}` at the source", command));
}

store::Filter Context::filter() const {
  store::Filter filter = options_.filter;
  filter.since = parse_time("--since", options_.since, clock_.wall());
  filter.until = parse_time("--until", options_.until, clock_.wall());
  ops::check_filter(filter, side());
  return filter;
}

}  // namespace redoubt::cli
