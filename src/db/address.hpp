#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/secret.hpp"
#include "db/sql_text.hpp"

namespace redoubt::db {

// Where a database is: a parsed and checked URL.
struct Address {
  Engine engine = Engine::sqlite;
  // By the engine's own names: `path` for SQLite; libpq's keywords; host, port, user and so on.
  std::map<std::string, std::string> options;
  Secret password;
  // The URL without its secrets, for messages.
  std::string shown;
};

// Takes sqlite:PATH, postgres(ql)://…, mysql://… and mariadb://…. A `password` that is not empty
// wins over the URL's. Throws std::invalid_argument with the cause and the fix, and no secret.
Address parse_address(std::string_view url, const Secret& password = {});

}  // namespace redoubt::db
