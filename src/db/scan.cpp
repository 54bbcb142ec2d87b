#include "db/scan.hpp"

#include <fmt/core.h>

namespace redoubt::db {

std::string offset_text(std::chrono::minutes offset) {
  const auto minutes = std::abs(offset.count());
  return fmt::format("{}{:02}:{:02}", offset.count() < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

}  // namespace redoubt::db
