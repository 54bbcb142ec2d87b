#pragma once

#include <memory>

#include "alert/alerts.hpp"
#include "config/config.hpp"
#include "core/loop.hpp"
#include "peer/seams.hpp"
#include "relay/destination.hpp"
#include "relay/tenure.hpp"
#include "store/session.hpp"

namespace redoubt::relay {

// What the parts of a relay share.
struct Site {
  const config::Config& config;
  peer::Seams seams;
  store::Connect connect;
  alert::Alerts& alerts;
  Destinations destinations;
  Destinations fallbacks;  // by the receiver that they stand in for
  Tenure tenure;

  [[nodiscard]] Instant now() const { return seams.clock.steady(); }
};

}  // namespace redoubt::relay
