#pragma once

#include <libpq-fe.h>

#include <string_view>

#include "db/error.hpp"

namespace redoubt::db::postgres {

// Without `values_bound`, the message cannot quote one.
Error statement_error(const PGresult* result, std::string_view shown, bool values_bound);
Error connect_error(const PGconn* handle, std::string_view shown);
Error connection_lost(std::string_view shown);

}  // namespace redoubt::db::postgres
