#pragma once

#include <sqlite3.h>

#include "db/scan.hpp"

namespace redoubt::db::sqlite {

// By their declared types, which SQLite does not hold a value to.
std::vector<Column> columns_of(sqlite3_stmt* statement);

// Lasts until the next step.
Cell cell_of(sqlite3_stmt* statement, int column);
// Likewise, but a real keeps all its digits, in `digits`.
Cell exact_cell_of(sqlite3_stmt* statement, int column, std::string& digits);

}  // namespace redoubt::db::sqlite
