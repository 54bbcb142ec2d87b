#pragma once

#include <memory>
#include <vector>

#include "alert/alerts.hpp"
#include "config/config.hpp"
#include "core/loop.hpp"
#include "peer/seams.hpp"
#include "receiver/callbacks.hpp"
#include "receiver/roster.hpp"
#include "store/session.hpp"

namespace redoubt::receiver {

// What the parts of a receiver share.
struct Site {
  Site(const config::Config& config, const peer::Seams& seams, store::Connect connect,
       alert::Alerts& alerts)
      : config(config),
        seams(seams),
        connect(std::move(connect)),
        alerts(alerts),
        roster(config, seams, alerts),
        callbacks(config, seams) {}

  // Tells the background loops that the inbox has work for them.
  void stir() const {
    for (const auto& bell : bells) bell->ring();
  }

  const config::Config& config;
  peer::Seams seams;
  store::Connect connect;
  alert::Alerts& alerts;
  Roster roster;
  Callbacks callbacks;
  std::vector<std::shared_ptr<Bell>> bells;  // filled before any thread starts
};

}  // namespace redoubt::receiver
