#pragma once

#include <string>
#include <string_view>

#include "config/document.hpp"

namespace redoubt::config {

// Fills in ${NAME} and ${file:PATH}, in one pass; $${ stands for ${. Throws std::invalid_argument
// with the cause and the fix.
std::string substitute(std::string_view written, const Document& document);

}  // namespace redoubt::config
