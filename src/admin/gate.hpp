#pragma once

#include "config/config.hpp"
#include "ops/views.hpp"

namespace redoubt::admin {

// What the sender of a request may see; only with `full` may it change anything. Throws
// peer::Refusal.
ops::Sight admit(const config::Admin& settings, const http::Request& head);

}  // namespace redoubt::admin
