#include "core/breaker.hpp"

#include <algorithm>
#include <utility>

#include "core/retry_policy.hpp"

namespace redoubt {

bool Breaker::trip(const Failure& failure, Instant now, Random& random) {
  if (!open_) {
    trips_ = 0;
    opened_ = next_probe_ = now;
  }
  if (now >= next_probe_) next_probe_ = now + probe_wait(trips_++, random);
  next_probe_ = std::max(next_probe_, now + failure.retry_after.value_or(0s));
  cause_ = failure.cause;
  return !std::exchange(open_, true);
}

bool Breaker::succeeded(Instant started) {
  return started > opened_ && std::exchange(open_, false);
}

}  // namespace redoubt
