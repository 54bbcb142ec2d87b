#pragma once

#include <string>
#include <string_view>

#include "core/clock.hpp"
#include "log/log.hpp"

namespace redoubt::log {

enum class Style : std::uint8_t { plain, coloured, json };

// One bounded, printable line, with its newline. `level` is not `off`.
std::string render(Style style, Timestamp time, Level level, std::string_view message);

}  // namespace redoubt::log
