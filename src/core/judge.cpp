#include "core/judge.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace redoubt {

bool Judge::succeeded(Instant started, Instant now) {
  last_success_ = now;
  streak_.clear();
  return breaker_.succeeded(started, now);
}

Verdict Judge::failed(const Message& message, const History& history, const Failure& failure,
                      Instant destination_success, Instant now, Random& random) {
  if (failure.blame == Blame::outage || breaker_.is_open()) {
    return {.opened = breaker_.trip(failure, now, random)};
  }
  const bool counts =
      failure.blame == Blame::message || (history.tried && destination_success > history.last_try);
  // Failing again while others got through is no sign of an outage. Without this, five bad
  // messages would reopen the breaker for ever and never die.
  if (history.tried && last_success_ > history.arrived) return {.counts = counts};

  if (failure.cause != streak_cause_) streak_.clear();
  streak_cause_ = failure.cause;
  const std::string chain = message.chain();
  std::erase_if(streak_, [&](const Suspect& suspect) { return suspect.chain == chain; });
  if (streak_.size() + 1 < limits::keys_for_outage) {
    streak_.push_back({.chain = chain, .id = message.id, .charged = counts});
    return {.counts = counts};
  }

  Verdict verdict{.opened = breaker_.trip(failure, now, random)};
  for (const Suspect& suspect : streak_) {
    if (suspect.charged) verdict.refunds.push_back(suspect.id);
  }
  streak_.clear();
  return verdict;
}

}  // namespace redoubt
