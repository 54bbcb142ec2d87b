#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <tuple>

#include "core/clock.hpp"
#include "core/text.hpp"

namespace redoubt::cli {

ProgressBar::ProgressBar() : terminal_(isatty(STDERR_FILENO) == 1) {}

ProgressBar::~ProgressBar() {
  if (terminal_) std::ignore = std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(std::string_view stage, std::int64_t done, std::int64_t total) {
  constexpr std::size_t width = 24;
  const auto now = std::chrono::steady_clock::now();
  if (!terminal_ || now < next_) return;
  next_ = now + 100ms;
  std::string bar = std::to_string(done);
  if (total > 0 && done >= 0 && done <= total) {
    const double share = static_cast<double>(done) / static_cast<double>(total);
    bar =
        fmt::format("[{:.<{}}] {:3.0f}%", std::string(static_cast<std::size_t>(share * width), '#'),
                    width, share * 100);
  }
  fmt::print(stderr, "\r\x1b[K{} {}", text::printable(stage, 44), bar);
}

}  // namespace redoubt::cli
