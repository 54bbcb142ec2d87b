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

void Alerts::dead(const std::string& topic, MessageId id, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  const bool room = deaths_.size() < limits::open_alerts;
  const auto [entry, first] =
      deaths_.try_emplace({topic, room ? cause : "various causes"}, Deaths{clock_.steady()});
  if (!first) {
    ++entry->second.untold;
    return;
  }
  log::error(
      "ALERT topic {0}: message {1} is DEAD and holds back its key: {2}. See `redoubt show {1}`, "
      "then `redoubt retry {1}`, or at the source `redoubt discard {1}`",
      topic, id.row, cause);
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

void Alerts::tell_deaths(Instant older_than) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(deaths_, [&](const auto& entry) {
    const auto& [group, deaths] = entry;
    if (deaths.since > older_than) return false;
    if (deaths.untold > 0) {
      log::error(
          "ALERT topic {0}: {1} more DEAD: {2}. See `redoubt list --topic {0} --status DEAD`",
          group.first, deaths.untold, group.second);
    }
    return true;
  });
}

Duration Alerts::step() {
  tell_deaths(clock_.steady() - grouping);
  return 5s;
}

bool Alerts::drain() {
  tell_deaths(Instant::max());
  return true;
}

}  // namespace redoubt::alert
