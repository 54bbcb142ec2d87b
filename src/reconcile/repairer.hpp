#pragma once

#include "reconcile/examiner.hpp"
#include "reconcile/work.hpp"

namespace redoubt::reconcile {

// They go first where the target takes an extra key for a missing one.
enum class Removals : std::uint8_t { none, along, first };

// Sends repairs for one topic's stored differences, which follow number `after`; waits for each
// batch, checks it, and adds to `counts`.
void repair(Work& work, const Examiner& examiner, std::int64_t after, Removals removals,
            TopicReport& counts);

// How many of them the topic has a repair for.
std::int64_t repairable(const config::Comparison& settings, const TopicReport& counts);

}  // namespace redoubt::reconcile
