#pragma once

#include <mysql.h>

#include <string_view>

#include "db/error.hpp"

namespace redoubt::db::mysql {

// Each reads the handle's latest error.
Error statement_error(MYSQL* handle, std::string_view shown);
Error connect_error(MYSQL* handle, std::string_view shown);

}  // namespace redoubt::db::mysql
