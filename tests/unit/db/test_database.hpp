#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace redoubt::testing {

// A fresh folder that goes away with the object.
class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "redoubt-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// The database of the Engine* suites: REDOUBT_TEST_DATABASE, or else a temporary SQLite file. All
// tests of a run share it, so each drops the tables that it makes.
inline std::string database_url() {
  const char* given = std::getenv("REDOUBT_TEST_DATABASE");
  if (given != nullptr && *given != '\0') return given;
  static const ScratchFolder folder;
  return "sqlite:" + folder.path() + "/test.db";
}

}  // namespace redoubt::testing
