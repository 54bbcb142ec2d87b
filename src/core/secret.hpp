#pragma once

#include <string>
#include <utility>

namespace redoubt {

// Text that must not reach a log. It has no formatter, so printing one does not compile.
class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string text) : text_(std::move(text)) {}
  [[nodiscard]] const std::string& reveal() const { return text_; }
  [[nodiscard]] bool empty() const { return text_.empty(); }

 private:
  std::string text_;
};

}  // namespace redoubt
