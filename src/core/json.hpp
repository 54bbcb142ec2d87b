#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/limits.hpp"

// JSON read in place. A value stays the bytes that it came as, so a payload inside a batch keeps
// its spacing and a number keeps its digits, however many.
namespace redoubt::json {

enum class Type : std::uint8_t { null, boolean, number, string, array, object };

struct Member;

// One value inside text that `problem` has passed. It does not own the text.
class View {
 public:
  explicit View(std::string_view valid_text);

  [[nodiscard]] Type type() const;
  [[nodiscard]] std::string_view raw() const { return raw_; }
  // Nothing if this is no string, or has half a surrogate pair.
  [[nodiscard]] std::optional<std::string> string() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  // Empty for any other type.
  [[nodiscard]] std::vector<Member> members(std::size_t most = limits::json_members) const;
  // Stops after `most`, so that a huge array costs no more than its text.
  [[nodiscard]] std::vector<View> elements(std::size_t most) const;
  // The last member of that name, or an array's element by its index.
  [[nodiscard]] std::optional<View> find(std::string_view name) const;

 private:
  std::string_view raw_;
};

struct Member {
  std::string name;
  View value;
};

// Why `text` is not one JSON value in UTF-8, without quoting it; nothing if it is.
std::optional<std::string> problem(std::string_view text, int depth = limits::json_depth);

// As a JSON string. A byte that is not UTF-8 becomes U+FFFD.
std::string quote(std::string_view text);

}  // namespace redoubt::json
