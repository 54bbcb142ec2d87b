#pragma once

#include <sqlite3.h>

#include <string_view>

#include "db/error.hpp"

namespace redoubt::db::sqlite {

// The handle's latest error. Without `values_bound`, its message cannot quote one.
Error last_error(sqlite3* handle, std::string_view shown, bool values_bound);

}  // namespace redoubt::db::sqlite
