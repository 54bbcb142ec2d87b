#include "config/file_text.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/limits.hpp"

namespace redoubt::config {
namespace {

constexpr std::size_t file_bytes = 4 * limits::mib;

struct Close {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

}  // namespace

std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, Close> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw std::system_error(errno, std::generic_category());
  std::string bytes;
  std::array<char, 4 * limits::kib> block{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) throw std::system_error(errno, std::generic_category());
    bytes.append(block.data(), count);
    if (bytes.size() > file_bytes) throw std::system_error(EFBIG, std::generic_category());
  }
  return bytes;
}

std::string_view without_bom(std::string_view bytes) {
  constexpr std::string_view bom = "\xEF\xBB\xBF";
  return bytes.substr(bytes.starts_with(bom) ? bom.size() : 0);
}

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ||
         bytes.substr(0, 2).find('\0') != std::string_view::npos;
}

}  // namespace redoubt::config
