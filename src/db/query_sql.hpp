#pragma once

#include "db/sql_text.hpp"

namespace redoubt::db {

// Reads a user's query for scanning, as `SELECT * FROM (QUERY) redoubt_rows`, which only a query
// can be. Throws std::invalid_argument, with the cause and the fix, unless it is one and locks
// nothing.
SqlText parse_query(Engine engine, std::string_view query);

// Makes each plain `x >= :since` true for every row, even where x is NULL or a zero date.
SqlText without_window(Engine engine, SqlText query);

}  // namespace redoubt::db
