#include "core/message.hpp"

#include <fmt/core.h>

#include <array>

#include "core/json.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace redoubt {
namespace {

constexpr Names<Answer::Status, 6> answer_names{"applied",   "held",    "dead",
                                                "discarded", "expired", "unknown"};

std::optional<std::int64_t> plain_number(std::string_view digits) {
  if (digits.starts_with('-') || (digits.starts_with('0') && digits.size() > 1)) return {};
  return text::to_integer(digits);
}

std::optional<std::string> text_problem(std::string_view column, std::string_view value,
                                        std::size_t longest) {
  if (!text::is_utf8(value)) return fmt::format("{} is not valid UTF-8", column);
  if (text::count_characters(value) <= longest) return std::nullopt;
  return fmt::format("{} is longer than the limit of {} characters", column, longest);
}

std::optional<std::string> headers_problem(std::string_view headers) {
  if (auto problem = json::problem(headers)) return "headers is not JSON: " + *problem;
  const json::View object(headers);
  if (object.type() != json::Type::object) return "headers must be a JSON object of strings";
  for (const auto& [name, value] : object.members()) {
    if (!text::is_header_name(name)) {
      return "headers has a name that HTTP does not allow; use letters, digits, - and _";
    }
    if (!value.string()) {
      return fmt::format("headers must be a JSON object of strings, and \"{}\" is not one", name);
    }
  }
  return std::nullopt;
}

}  // namespace

std::string MessageId::text() const { return fmt::format("{}-{}", created, row); }

std::optional<MessageId> MessageId::parse(std::string_view text) {
  const std::size_t dash = text.find('-');
  if (dash > 18) return std::nullopt;
  const auto created = plain_number(text.substr(0, dash));
  const auto row = plain_number(text.substr(dash + 1));
  if (!created || !row) return std::nullopt;
  return MessageId{.row = *row, .created = *created};
}

std::string fence_headers(std::int64_t fence) {
  return fmt::format(R"({{"redoubt-fence":"{}"}})", fence);
}

std::optional<std::int64_t> fence_of(const Message& message) {
  if (!message.key || message.headers.empty()) return std::nullopt;
  const auto fence = json::View(message.headers).find("redoubt-fence");
  return fence ? text::to_integer(fence->string().value_or("")) : std::nullopt;
}

std::string_view name_of(Answer::Status status) { return answer_names.of(status); }

std::optional<Answer::Status> parse_answer_status(std::string_view name) {
  return answer_names.parse(name);
}

std::optional<std::string> size_problem(std::size_t payload_bytes, std::size_t max_payload,
                                        std::size_t headers_bytes) {
  if (payload_bytes > max_payload) {
    return fmt::format("payload is {} bytes, over the limit of {} (max_payload)", payload_bytes,
                       max_payload);
  }
  if (headers_bytes <= limits::headers_bytes) return std::nullopt;
  return fmt::format("headers is {} bytes, over the limit of {}", headers_bytes,
                     limits::headers_bytes);
}

std::optional<std::string> label_problem(const Message& message) {
  if (message.key) {
    if (auto problem = text_problem("msg_key", *message.key, limits::key_characters)) {
      return problem;
    }
  }
  if (auto problem = text_problem("msg_type", message.type, limits::type_characters)) {
    return problem;
  }
  return message.headers.empty() ? std::nullopt : headers_problem(message.headers);
}

std::optional<std::string> payload_problem(std::string_view payload) {
  if (auto problem = json::problem(payload)) return "payload is not JSON: " + *problem;
  return std::nullopt;
}

}  // namespace redoubt
