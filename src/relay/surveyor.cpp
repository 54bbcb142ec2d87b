#include "relay/surveyor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/limits.hpp"
#include "relay/rulings.hpp"
#include "store/leases.hpp"

namespace redoubt::relay {

Duration Surveyor::step() {
  constexpr Duration rest_per_row = 100us;
  const Instant began = site_.now();
  for (const Supplied& supplied : supplied_.take()) {
    next_floors_[supplied.destination] = began + (supplied.failed ? 5s : 1min);
  }
  if (!pace_.due(began)) return pace_.next() - began;

  // The time comes first: a floor may not pass a row that committed after the survey.
  const Timestamp now = outbox_.now();
  const std::vector<store::Backlog> backlogs = outbox_.survey();
  Troubles troubles;
  bool more = false;
  std::int64_t rows = 0;
  for (const store::Backlog& backlog : backlogs) {
    rows += backlog.rows;
    const auto topic = site_.config.topics.find(backlog.topic);
    if (topic == site_.config.topics.end()) {
      tend_unconfigured(backlog, troubles);
    } else if (site_.tenure.holds(backlog.topic, began)) {
      more |= tend(topic->second, backlog, troubles);
    }
  }
  for (const auto& [subject, note] : troubles_) {
    if (!troubles.contains(subject)) site_.alerts.resolve(subject, note);
  }
  troubles_ = std::move(troubles);
  supply_floors(now, backlogs);
  // By rows rather than by the time taken, so that one slow moment does not put the next one off.
  const Duration gap = std::clamp<Duration>(rest_per_row * rows, 1s, 1min);
  pace_.ran(began, site_.now(), more ? 0s : gap, more ? 1 : 2);
  return std::max<Duration>(pace_.next() - site_.now(), 0s);
}

void Surveyor::watch_backlog(const config::Topic& topic, const store::Backlog& backlog,
                             Troubles& troubles) {
  const std::string subject = "backlog " + topic.name;
  const Duration waited = backlog.longest_wait.value_or(0s);
  const std::int64_t waiting = backlog.rows - backlog.dead;
  const bool too_many =
      (troubles_.contains(subject) ? 2 * waiting : waiting) >= topic.backlog_alert.count;
  if (!too_many && waited <= topic.backlog_alert.age) return;
  troubles[subject] = fmt::format("topic {} has caught up", topic.name);
  // One burst that has drained by the next survey is no trouble.
  if (waited <= topic.backlog_alert.age && !troubles_.contains(subject)) return;
  site_.alerts.raise(subject,
                     fmt::format("topic {} has a backlog: {} unsettled, the oldest waiting for {}. "
                                 "`redoubt status` says why",
                                 topic.name, backlog.rows, describe(waited)));
}

// Returns whether it left work undone.
bool Surveyor::tend(const config::Topic& topic, const store::Backlog& backlog, Troubles& troubles) {
  if (backlog.held > 0) outbox_.wake_stranded(topic.name);
  if (backlog.dead > 0 && topic.reconcile) outbox_.discard_dead_repairs(topic.name);
  const Duration waited = backlog.longest_wait.value_or(0s);
  watch_backlog(topic, backlog, troubles);
  if (!topic.give_up_after || waited < *topic.give_up_after) return false;

  const Rulings rulings(site_, topic);
  const std::string cause =
      fmt::format("not applied within {} (give_up_after)", describe(*topic.give_up_after));
  // Several batches to a survey, which costs more than one of them.
  for (int batch = 0; batch < 20; ++batch) {
    std::vector<store::Change> changes;
    for (const store::OutboxRow& row : outbox_.older_than(topic.name, *topic.give_up_after)) {
      changes.push_back(rulings.given_up(
          row, {.cause = cause, .detail = row.last_error ? cause + ": " + *row.last_error : ""}));
    }
    outbox_.apply(changes);
    if (changes.size() < limits::chore_rows) return false;
  }
  return true;
}

void Surveyor::tend_unconfigured(const store::Backlog& backlog, Troubles& troubles) {
  // During a deploy, another instance may know the topic already.
  if (std::ranges::any_of(store::Leases(session_).all(), [&](const store::Lease& lease) {
        return lease.live && lease.name == backlog.topic;
      })) {
    return;
  }
  const std::string why = unconfigured_reason(backlog.topic);
  const std::string subject = "unconfigured " + backlog.topic;
  troubles[subject] = fmt::format("no message waits for topic {} any more", backlog.topic);
  site_.alerts.raise(subject,
                     fmt::format("{}. {} waiting; see `redoubt status`", why, backlog.rows));

  std::vector<store::Change> changes;
  for (const store::OutboxRow& row : outbox_.unexplained(backlog.topic)) {
    changes.emplace_back(row).explain(why);
  }
  const auto discards =
      backlog.discarding > 0 ? outbox_.read_discards(backlog.topic) : store::Outbox::Rows();
  for (const store::OutboxRow& row : discards) {
    // A receiver that keeps this message, or later ones that wait for it, needs the tombstone.
    const auto holder = site_.destinations.find(row.destination.value_or(""));
    const bool held_nowhere =
        !row.destination || (holder != site_.destinations.end() && !holder->second->parks());
    if (held_nowhere && backlog.sent == 0) {
      changes.push_back(discarded(row));
    } else {
      changes.emplace_back(row).explain("the discard must reach the receiver, but " + why);
      changes.back().terms.wait = 10s;
    }
  }
  outbox_.apply(changes);
}

void Surveyor::supply_floors(Timestamp now, const std::vector<store::Backlog>& backlogs) {
  std::map<std::string, peer::Floors> due;
  for (const auto& [name, topic] : site_.config.topics) {
    if (!site_.destinations.at(topic.to)->parks() || !site_.tenure.holds(name, site_.now()))
      continue;
    if (site_.now() < next_floors_.try_emplace(topic.to, Instant::min()).first->second) continue;
    Timestamp floor = now - limits::floor_margin;
    const auto backlog = std::ranges::find(backlogs, name, &store::Backlog::topic);
    if (backlog != backlogs.end()) floor = std::min(floor, backlog->oldest);
    due[topic.to][name] = std::max<std::int64_t>(micros(floor), 0);
  }
  for (auto& [destination, floors] : due) {
    next_floors_[destination] = Instant::max();
    site_.destinations.at(destination)
        ->ask({.floors = std::move(floors)},
              [supplied = supplied_, name = destination](const peer::Outcome& outcome) {
                supplied.put({name, outcome.failure.has_value()});
              });
  }
}

}  // namespace redoubt::relay
