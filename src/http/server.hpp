#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/clock.hpp"
#include "core/limits.hpp"
#include "http/exchange.hpp"

namespace redoubt::http {

// What a server serves. Called from several threads at once.
class Service {
 public:
  virtual ~Service() = default;
  // Sees the head before the body is read, and may refuse it. Must not block.
  virtual std::optional<Response> screen(const Request& head) = 0;
  // Runs on a worker, and may block.
  virtual Response serve(const Request& request) = 0;
};

struct ServerOptions {
  std::string host;
  std::uint16_t port = 0;  // 0 takes a free one
  // Paths of PEM files. Without `cert` the server speaks plain HTTP.
  std::string cert;
  std::string key;
  std::string client_ca;
  Duration read_time = limits::server_read_time;  // for a whole request, or a whole answer
  Duration idle_time = limits::server_idle_time;
};

// A refusal, as {"error": why}.
Response refusal(int status, std::string_view why);

// HTTP/1.1 within the bounds of core/limits.hpp. A slow or idle client holds no worker, and makes
// way when connections run out.
class Server {
 public:
  // Listens at once. Throws std::runtime_error with the cause and the fix.
  Server(const ServerOptions& options, Service& service);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Stops accepting, answers the requests that workers have begun, and closes.
  ~Server();

  [[nodiscard]] std::uint16_t port() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace redoubt::http
