#pragma once

#include <mysql.h>

#include "db/scan.hpp"

namespace redoubt::db::mysql {

// Hands a result's columns and rows to a scan, in the forms that it expects.
class RowReader {
 public:
  RowReader(MYSQL_RES* result, const Scan& scan);
  void take(MYSQL_ROW row);

 private:
  MYSQL_RES* result_;
  const Scan& scan_;
  std::span<const MYSQL_FIELD> fields_;
  std::string offset_;
  std::vector<Cell> cells_;
  std::vector<std::string> rewritten_;
};

}  // namespace redoubt::db::mysql
