#pragma once

#include "ops/request.hpp"

namespace redoubt::ops {

// Returns whether that changes anything. Throws BadRequest for a topic that the config lacks.
bool set_paused(const store::Session& session, const config::Config& config,
                const std::string& topic, bool paused, const Intent& intent);

}  // namespace redoubt::ops
