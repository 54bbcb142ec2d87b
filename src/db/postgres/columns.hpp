#pragma once

#include <libpq-fe.h>

#include "db/scan.hpp"

namespace redoubt::db::postgres {

std::vector<Column> columns_of(const PGresult* result);

}  // namespace redoubt::db::postgres
