#pragma once

#include "reconcile/examiner.hpp"
#include "reconcile/work.hpp"

namespace redoubt::reconcile {

// Sends repairs for one topic's stored differences, which follow number `after`; waits for each
// batch, checks it, and adds to `counts`.
void repair(Work& work, const Examiner& examiner, std::int64_t after, TopicReport& counts);

// How many of them the topic has a repair for.
std::int64_t repairable(const config::Comparison& settings, const TopicReport& counts);

}  // namespace redoubt::reconcile
