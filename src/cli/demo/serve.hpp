#pragma once

#include "cli/commands.hpp"

namespace redoubt::cli {

// The hospital with its consoles, traffic and faults, until a signal.
int serve_demo(const Options& options);

}  // namespace redoubt::cli
