#pragma once

#include <string>
#include <string_view>

namespace redoubt::config {

// "cause; fix", from the TOML parser's description of what is wrong with `line`. It repeats no
// value from the file, since any may be a secret.
std::string explain_syntax_error(std::string_view description, std::string_view line);

}  // namespace redoubt::config
