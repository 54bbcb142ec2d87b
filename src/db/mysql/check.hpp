#pragma once

#include "db/connection.hpp"

namespace redoubt::db::mysql {

// Connection::check for MySQL. It follows writes into the triggers, procedures and one-table views
// whose text this user may read.
void check_handler(Connection& connection, const SqlText& sql);

}  // namespace redoubt::db::mysql
