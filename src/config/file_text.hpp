#pragma once

#include <string>
#include <string_view>

namespace redoubt::config {

// All of a file of at most 4 MiB. Throws std::system_error.
std::string read_file(const std::string& path);

std::string_view without_bom(std::string_view bytes);
// By its BOM, or by the zero bytes that come with ASCII.
bool is_utf16(std::string_view bytes);

}  // namespace redoubt::config
