#pragma once

#include <string>
#include <vector>

namespace redoubt::csv {

// One record, without its line end. A cell that a spreadsheet would not leave as it is gets a
// leading apostrophe.
std::string record(const std::vector<std::string>& cells);

}  // namespace redoubt::csv
