#pragma once

#include <optional>

#include "config/config.hpp"
#include "core/failure.hpp"
#include "core/message.hpp"
#include "store/session.hpp"

namespace redoubt::receiver {

// Appends the handler's statements with the message's values, or leaves `script` as it was and
// says which value is lacking.
std::optional<Failure> bind(const config::Handler& handler, const Message& message,
                            Duration timeout, store::Script& script);

// Has the database prepare the handler's statements. Throws config::Error if one is refused, and
// db::Error if the database cannot say.
void check(const config::Handler& handler, db::Connection& connection);

}  // namespace redoubt::receiver
