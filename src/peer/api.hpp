#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/clock.hpp"
#include "core/secret.hpp"
#include "http/server.hpp"

namespace redoubt::peer {

struct Operation {
  // Who may call it, with their keys.
  std::map<std::string, std::vector<Secret>, std::less<>> senders;
  // Returns the answer's body, or throws Refusal. Called from several threads.
  std::function<std::string(const std::string& sender, std::string_view body)> serve;
};

// The serving end of the peer API: routes, checks signatures and signs answers.
class Api final : public http::Service {
 public:
  Api(const Clock& clock, std::string name) : clock_(clock), name_(std::move(name)) {}

  // At POST /v1/NAME. Not once requests are being served.
  void add(const std::string& name, Operation operation);

  // Until this is called, every request is asked to come back later.
  void open() { open_ = true; }

  std::optional<http::Response> screen(const http::Request& head) override;
  http::Response serve(const http::Request& request) override;

 private:
  struct Call {
    const Operation& operation;
    const std::string& sender;
    const std::vector<Secret>& keys;
    std::string id;
  };

  // Throws Refusal.
  [[nodiscard]] Call identify(const http::Request& head) const;

  const Clock& clock_;
  std::string name_;
  std::atomic<bool> open_ = false;
  std::map<std::string, Operation, std::less<>> operations_;  // by path
};

}  // namespace redoubt::peer
