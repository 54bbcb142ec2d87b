#pragma once

#include "reconcile/work.hpp"

namespace redoubt::reconcile {

struct Request {
  std::optional<std::string> topic;
  bool full = false;
  bool repair = false;
  bool force = false;
  bool trust_source = false;
  Wait wait;
  std::function<void(const Progress&)> progress = [](const Progress&) {};
};

// Waits out the lease of a run that has died, and throws std::runtime_error if one is alive.
Report run(const Site& site, const Request& request);

// For a run that the holder of the Turn has added. Throws only if the report cannot be stored.
Report carry_out(const Site& site, const store::Session& session, std::int64_t run,
                 const Request& request);

}  // namespace redoubt::reconcile
