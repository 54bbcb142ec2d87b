#pragma once

#include "config/config.hpp"
#include "store/search.hpp"

namespace redoubt::ops {

// Returns whether that changes anything. Throws BadRequest for a topic that the config lacks.
bool set_paused(const store::Session& session, const config::Config& config, store::Side side,
                const std::string& topic, bool paused, bool dry_run);

// Throws BadRequest, with the likely name.
void require_topic(const config::Config& config, store::Side side, const std::string& topic);

}  // namespace redoubt::ops
