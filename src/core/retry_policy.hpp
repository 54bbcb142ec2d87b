#pragma once

#include <cstdint>
#include <vector>

#include "core/clock.hpp"

namespace redoubt {

class Random;

// How long a message waits after each failure of its own, and when it has had enough.
struct RetryPolicy {
  // A ladder, used as it is, with `retries` its length. If empty, the formula below applies.
  std::vector<Duration> waits;
  Duration first = 60s;
  double factor = 5;
  Duration max = 2h;
  double jitter = 0.5;
  std::int64_t retries = 4;

  static RetryPolicy ladder(std::vector<Duration> waits);

  // `attempts` counts the failure that has just happened.
  [[nodiscard]] bool spent(std::int64_t attempts) const { return attempts > retries; }
  [[nodiscard]] Duration wait(std::int64_t attempts, Random& random) const;
  [[nodiscard]] Duration longest_wait() const;
};

// The wait after `earlier` tries that spent nothing: 1 s doubling to 60 s, less up to a quarter.
Duration probe_wait(std::int64_t earlier, Random& random);

}  // namespace redoubt
