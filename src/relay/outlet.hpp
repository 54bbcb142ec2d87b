#pragma once

#include <cstddef>

#include "config/config.hpp"
#include "core/breaker.hpp"
#include "relay/destination.hpp"

namespace redoubt::relay {

// A destination as the dispatcher sees it: what the topics that go there share.
struct Outlet {
  const config::Destination& config;
  Destination& destination;
  std::size_t budget = 0;  // bytes that its topics' windows may hold
  std::size_t lanes = 0;

  std::size_t bytes = 0;
  std::size_t requests = 0;  // under way
  bool probing = false;
  Breaker breaker;
  Instant last_success = Instant::min();
};

}  // namespace redoubt::relay
