#include <gtest/gtest.h>

#include "reconcile/scheduler.hpp"

namespace redoubt::reconcile {
namespace {

using namespace std::chrono;

// The moments, in a week from `start`, at which another day becomes due.
std::vector<Timestamp> runs_in_a_week(sys_days start, Duration at, const std::string& name) {
  const Zone zone = Zone::named(name).value();
  std::vector<Timestamp> runs;
  sys_days covered = due_day(start, at, zone);
  for (Timestamp now = start; now <= start + weeks{1}; now += 1min) {
    const sys_days due = due_day(now, at, zone);
    if (due <= covered) continue;
    EXPECT_EQ(due, covered + days{1});
    covered = due;
    runs.push_back(now);
  }
  return runs;
}

TEST(Schedule, AnHourThatIsSkippedRunsWhenTheClockJumps) {
  const auto runs = runs_in_a_week(2026y / March / 27, 2h + 30min, "Europe/Berlin");
  ASSERT_EQ(runs.size(), 7);
  EXPECT_EQ(runs[2], sys_days{2026y / March / 29} + 1h);
  EXPECT_EQ(runs[3], sys_days{2026y / March / 30} + 30min);
}

TEST(Schedule, AnHourThatIsRepeatedRunsOnce) {
  const auto runs = runs_in_a_week(2026y / October / 23, 2h + 30min, "Europe/Berlin");
  ASSERT_EQ(runs.size(), 7);
  EXPECT_EQ(runs[2], sys_days{2026y / October / 25} + 30min);
  EXPECT_EQ(runs[3], sys_days{2026y / October / 26} + 90min);
}

TEST(Schedule, AChangeAtMidnightLosesNoDay) {
  EXPECT_EQ(runs_in_a_week(2026y / September / 3, 0h, "America/Santiago").size(), 7);
  EXPECT_EQ(runs_in_a_week(2026y / April / 2, 23h + 30min, "America/Santiago").size(), 7);
}

}  // namespace
}  // namespace redoubt::reconcile
