#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <stdexcept>

#include "http/transport.hpp"

namespace redoubt::http {
namespace {

class Url {
 public:
  explicit Url(std::string_view text)
      : result_(curl_url_set(handle_.get(), CURLUPART_URL, std::string(text).c_str(),
                             CURLU_NON_SUPPORT_SCHEME)) {}

  [[nodiscard]] CURLUcode result() const { return result_; }

  // Empty if absent.
  [[nodiscard]] std::string part(CURLUPart which) const {
    char* text = nullptr;
    curl_url_get(handle_.get(), which, &text, 0);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return text == nullptr ? "" : text;
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle_{curl_url(), curl_url_cleanup};
  CURLUcode result_;
};

void check(std::string_view text, std::initializer_list<std::string_view> schemes,
           std::string_view form) {
  const Url url(text);
  std::string_view cause;
  if (text.find("://") == std::string_view::npos) {
    cause = "it has no scheme";
  } else if (text.find_first_of(std::string_view(" \t\r\n\0", 5)) != std::string_view::npos) {
    cause = "it has a space or a line break";
  } else if (url.result() != CURLUE_OK) {
    cause = curl_url_strerror(url.result());
  } else if (std::ranges::find(schemes, url.part(CURLUPART_SCHEME)) == schemes.end()) {
    cause = "its scheme is not supported";
  } else if (text.substr(text.find("://")).starts_with(":///")) {
    cause = "it has no host";  // libcurl would take the path for one
  } else {
    return;
  }
  throw std::invalid_argument(fmt::format("not a usable URL ({}); write {}", cause, form));
}

}  // namespace

void check_url(std::string_view url) {
  check(url, {"http", "https"}, "http://HOST:PORT/PATH or https://HOST:PORT/PATH");
}

void check_proxy(std::string_view url) {
  check(url, {"http", "https", "socks4", "socks4a", "socks5", "socks5h"},
        "http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT");
}

std::string shown_url(const Secret& url) {
  const Url parsed(url.reveal());
  if (parsed.result() != CURLUE_OK) return "(not a URL)";
  const std::string port = parsed.part(CURLUPART_PORT);
  return fmt::format("{}://{}{}{}", parsed.part(CURLUPART_SCHEME), parsed.part(CURLUPART_HOST),
                     port.empty() ? "" : ":", port);
}

}  // namespace redoubt::http
