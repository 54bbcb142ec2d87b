#include "receiver/reviver.hpp"

#include <algorithm>
#include <limits>

#include "core/limits.hpp"

namespace redoubt::receiver {
namespace {

using store::InboxStatus;

// A name that the config no longer has is in no outage: its rows find their new handler.
Breaker breaker_of(Roster& roster, const std::string& handler) {
  const Route* route = roster.named(handler);
  return route == nullptr ? Breaker() : route->breaker();
}

}  // namespace

bool Reviver::run(std::vector<store::Kept> rows) {
  std::vector<Job> jobs = jobs_for(std::move(rows), Job::Kind::kept);
  const Instant began = site_.seams.clock.steady();
  applier_.run(jobs);
  // Two instances that take the same rows do the work twice, so the loser of a backlog stands
  // back. A few rows are cheap, and are as likely lost to second copies.
  if (applier_.forestalled() > std::max(jobs.size() / 2, limits::cheap_race_rows)) {
    const Instant now = site_.seams.clock.steady();
    resting_until_ = now + std::min<Duration>((now - began) * 20, limits::reviver_rest);
  }
  return !jobs.empty();
}

// Rule 2. While messages come by Kafka, HTTP may be down and no question come.
void Reviver::wake_missed() {
  const Instant began = site_.seams.clock.steady();
  if (site_.clusters.empty() || !patrol_.due(began)) return;
  next_link_ = inbox_.wake_missed(next_link_.value_or(std::numeric_limits<std::int64_t>::min()));
  patrol_.ran(began, site_.seams.clock.steady(), next_link_ ? 0s : limits::link_patrol, 20);
}

Duration Reviver::step() {
  if (const Instant now = site_.seams.clock.steady(); now < resting_until_)
    return resting_until_ - now;
  wake_missed();
  bool worked = run(inbox_.due());
  for (const std::string& handler : inbox_.handlers_with(InboxStatus::stalled)) {
    if (breaker_of(site_.roster, handler).is_open()) continue;
    worked |= run(inbox_.oldest(InboxStatus::stalled, handler, limits::chore_rows));
  }
  site_.alerts.database_answered();
  if (worked) return 0s;
  if (!next_link_) return limits::due_poll;
  return std::clamp<Duration>(patrol_.next() - site_.seams.clock.steady(), 0s, limits::due_poll);
}

Duration Soloist::step() {
  const Instant began = site_.seams.clock.steady();
  const bool newcomers_turn = newcomers_.due(began);
  bool worked = false;
  for (const InboxStatus status : {InboxStatus::slow, InboxStatus::stalled}) {
    for (const std::string& handler : inbox_.handlers_with(status)) {
      const Breaker breaker = breaker_of(site_.roster, handler);
      std::vector<store::Kept> rows;
      if (breaker.probe_due(site_.seams.clock.steady())) {
        rows = inbox_.to_probe(status, handler);
      } else if (!breaker.is_open() && status == InboxStatus::slow) {
        rows = inbox_.oldest(status, handler, 1);
      } else if (breaker.is_open() && newcomers_turn) {
        // The outage may be only five bad messages, and a probe of one's own database is cheap.
        rows = inbox_.to_probe(status, handler);
        std::erase_if(rows, [](const store::Kept& kept) { return kept.row.history.tried; });
      }
      std::vector<Job> jobs = jobs_for(std::move(rows), Job::Kind::alone);
      applier_.run(jobs);
      worked |= !jobs.empty();
    }
  }
  if (newcomers_turn) newcomers_.ran(began, site_.seams.clock.steady(), limits::first_probe, 10);
  return worked ? 0ms : 500ms;
}

}  // namespace redoubt::receiver
