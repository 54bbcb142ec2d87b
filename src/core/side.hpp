#pragma once

#include <cstdint>

#include "core/names.hpp"

namespace redoubt {

enum class Side : std::uint8_t { outbox, inbox };
inline constexpr Names<Side, 2> side_names{"outbox", "inbox"};

}  // namespace redoubt
