#include "config/keys.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include "core/text.hpp"

namespace redoubt::config {
namespace {

constexpr std::string_view prefix = "whsec_";
constexpr std::size_t least_key_bytes = 16;

// Padding is optional, as in the Standard Webhooks libraries.
std::optional<std::string> from_base64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  if (text.size() % 4 == 1 || text.find_first_of("=- \t\r\n") != std::string_view::npos) {
    return std::nullopt;
  }
  std::vector<unsigned char> padded(text.begin(), text.end());
  padded.resize((text.size() + 3) / 4 * 4, '=');
  std::vector<unsigned char> bytes(padded.size());
  if (EVP_DecodeBlock(bytes.data(), padded.data(), static_cast<int>(padded.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(text.size() * 3 / 4);
  return std::string(bytes.begin(), bytes.end());
}

[[noreturn]] void refuse(const Value& value, std::string_view cause) {
  value.fail(fmt::format("{}; {}", cause, how_to_make_a_secret));
}

Secret read_key(const Value& value) {
  const std::string whole = value.text();
  const std::string_view secret = text::trim(whole);
  if (secret.empty()) refuse(value, "is empty");
  if (!secret.starts_with(prefix)) refuse(value, "does not start with whsec_");
  const auto key = from_base64(secret.substr(prefix.size()));
  if (!key) refuse(value, "is not base64 after whsec_");
  if (key->size() < least_key_bytes) {
    refuse(value, fmt::format("holds fewer than {} bytes", least_key_bytes));
  }
  return Secret(*key);
}

}  // namespace

Keys read_keys(const Value& value) {
  Keys keys;
  for (const Value& item : value.items()) keys.push_back(read_key(item));
  if (keys.empty()) refuse(value, "is an empty list");
  return keys;
}

}  // namespace redoubt::config
