#pragma once

#include <cstdint>
#include <mutex>
#include <string>

namespace redoubt {

// The seam to chance: jitter, nonces and instance names. Thread-safe. Not for secrets.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  // Seeded by the operating system.
  Random();

  std::uint64_t next();
  // In [0, 1).
  double fraction();
  // Sixteen hex digits.
  std::string token();

 private:
  std::mutex mutex_;
  std::uint64_t state_;
};

}  // namespace redoubt
