#pragma once

#include "store/archive.hpp"

namespace redoubt::store {

// Each does one batch of what a receiver has kept for `age`.

// Only below each topic's floor (rule 6). `after` starts at zero, and moves on.
Stride purge_inbox(const Session& session, Duration age, MessageId& after, bool dry_run);
// Returns whether it found any.
bool purge_rejects(const Session& session, Duration age);

}  // namespace redoubt::store
