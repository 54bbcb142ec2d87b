#pragma once

#include "reconcile/examiner.hpp"
#include "reconcile/work.hpp"

namespace redoubt::reconcile {

// Scans both sides at once, and narrows their digests down to the keys that differ, which go to
// `take` a batch at a time. Returns how many rows the source has.
std::int64_t find_suspects(Work& work, const Examiner& examiner, std::int64_t expected_rows,
                           const std::function<void(Keys)>& take);

}  // namespace redoubt::reconcile
