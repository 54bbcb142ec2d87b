#pragma once

#include <optional>

#include "config/table.hpp"
#include "http/server.hpp"
#include "http/transport.hpp"

namespace redoubt::config {

// The URL under `url_key`, if any, with the table's `timeout`, `proxy`, `headers` and `tls`.
http::Endpoint read_endpoint(Table& table, std::string_view url_key);

// From the top-level `listen` and `tls`.
std::optional<http::ServerOptions> read_listen(const std::optional<Value>& listen,
                                               const std::optional<Value>& tls);

}  // namespace redoubt::config
