#pragma once

#include <string_view>

#include "db/sql_text.hpp"

namespace redoubt::db {

struct HandlerSql {
  SqlText text;
  bool calls_procedure = false;
};

// Reads one statement of a handler. Throws std::invalid_argument, with the cause and the fix, if
// it is empty, is several, or could end the inbox's transaction (DDL, COMMIT, SET and the like).
HandlerSql parse_handler_sql(Engine engine, std::string_view statement);

}  // namespace redoubt::db
