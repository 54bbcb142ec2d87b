#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace redoubt::cli {

// One line on standard error, if that is a terminal. It is wiped at the end.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  [[nodiscard]] bool is_shown() const { return terminal_; }
  // Without a total, or past it, only the count shows.
  void show(std::string_view stage, std::int64_t done, std::int64_t total);

 private:
  bool terminal_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace redoubt::cli
