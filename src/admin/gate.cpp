#include "admin/gate.hpp"

#include <openssl/crypto.h>

#include "core/text.hpp"
#include "peer/wire.hpp"

namespace redoubt::admin {
namespace {

bool is_token(std::string_view offered, const Secret& token) {
  return !token.empty() && offered.size() == token.reveal().size() &&
         CRYPTO_memcmp(offered.data(), token.reveal().data(), offered.size()) == 0;
}

std::string_view without_port(std::string_view host) {
  return host.starts_with('[') ? host.substr(1, host.find(']') - 1)
                               : host.substr(0, host.find(':'));
}

// Without a token, being on this machine is the credential, and any page in a browser here has
// that.
void refuse_other_pages(const http::Headers& headers) {
  const std::string_view host = http::find_header(headers, "host").value_or("localhost");
  if (!http::is_loopback(without_port(host))) {
    throw peer::Refusal(403,
                        "without a token, the host must be localhost or a loopback address; set "
                        "[admin] token to use another name");
  }
  const auto origin = http::find_header(headers, "origin");
  const std::string_view site = http::find_header(headers, "sec-fetch-site").value_or("none");
  if ((origin && !origin->ends_with("://" + std::string(host))) ||
      (site != "none" && site != "same-origin")) {
    throw peer::Refusal(403, "a page of another origin may not use this; open the console itself");
  }
}

}  // namespace

ops::Sight admit(const config::Admin& settings, const http::Request& head) {
  if (settings.token.empty()) {
    refuse_other_pages(head.headers);
    return ops::Sight::full;
  }
  constexpr std::string_view scheme = "bearer ";
  const std::string_view header = http::find_header(head.headers, "authorization").value_or("");
  if (text::lower(header).starts_with(scheme)) {
    const std::string_view offered = text::trim(header.substr(scheme.size()));
    if (is_token(offered, settings.token)) return ops::Sight::full;
    if (is_token(offered, settings.read_token)) return ops::Sight::masked;
  }
  throw peer::Refusal(
      401, "send the config's [admin] token or read_token, as Authorization: Bearer TOKEN");
}

}  // namespace redoubt::admin
