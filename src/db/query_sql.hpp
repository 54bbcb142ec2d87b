#pragma once

#include "db/sql_text.hpp"

namespace redoubt::db {

// Reads a user's query for scanning, as `SELECT * FROM (QUERY) redoubt_rows`, which only a query
// can be. Throws std::invalid_argument, with the cause and the fix, unless it is one and locks
// nothing.
SqlText parse_query(Engine engine, std::string_view query);

}  // namespace redoubt::db
