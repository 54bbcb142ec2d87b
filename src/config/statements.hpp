#pragma once

#include <string>
#include <vector>

#include "config/value.hpp"
#include "db/handler_sql.hpp"

namespace redoubt::config {

// A handler's `sql`: one statement or a list, whose placeholders are all known.
std::vector<db::HandlerSql> read_statements(const Value& value, db::Engine engine);

// A handler's `optional`, spelt as the placeholders of `statements` are.
std::vector<std::string> read_optional(const Value& value,
                                       const std::vector<db::HandlerSql>& statements);

}  // namespace redoubt::config
