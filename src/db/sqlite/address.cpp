#include <stdexcept>

#include "core/text.hpp"
#include "db/drivers.hpp"

namespace redoubt::db::sqlite {

Address make_address(std::string_view after_scheme) {
  if (after_scheme.starts_with("//")) after_scheme.remove_prefix(2);
  const std::string path(after_scheme);
  if (path.empty()) {
    throw std::invalid_argument("the database URL names no file; write sqlite:PATH");
  }
  if (path == ":memory:") {
    throw std::invalid_argument(
        "a SQLite database in memory cannot be shared and loses its messages; name a file, as in "
        "sqlite:redoubt.db");
  }
  if (path.starts_with("file:") || path.find('?') != std::string::npos) {
    throw std::invalid_argument(
        "a SQLite URL takes a plain path and no options; write sqlite:PATH");
  }
  return {.engine = Engine::sqlite,
          .options = {{"path", path}},
          .shown = "sqlite:" + text::printable(path)};
}

}  // namespace redoubt::db::sqlite
