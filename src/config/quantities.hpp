#pragma once

#include <cstddef>

#include "config/value.hpp"
#include "core/clock.hpp"
#include "core/retry_policy.hpp"

namespace redoubt::config {

// Far from any overflow, even when added to a date or sent to a database.
inline constexpr Duration longest_duration = 3650 * 24h;

Duration read_duration(const Value& value, Duration least, Duration most);
Duration read_timeout(const Value& value);
// Bytes as a number, or with a unit.
std::size_t read_size(const Value& value, std::size_t most);
// A list of waits, or the table of a formula.
RetryPolicy read_retry(const Value& value);

}  // namespace redoubt::config
