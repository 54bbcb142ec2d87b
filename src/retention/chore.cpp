#include "retention/chore.hpp"

namespace redoubt::retention {

Duration Chore::step() {
  const Instant began = session_.clock().steady();
  if (!pass_) pass_.emplace(config_, session_, false);
  Counts counts;
  pass_->step(counts);
  for (const auto& [action, rows] : {std::pair("archived", counts.archived),
                                     {"deleted", counts.deleted},
                                     {"purged", counts.purged}}) {
    metrics_.add({"retention_rows_total", "Rows that retention has moved or deleted."},
                 {{"action", action}}, rows);
  }
  if (!pass_->is_over()) {
    // SQLite's other writers get its one lock only in a gap.
    const Duration took = session_.clock().steady() - began;
    return config_.database.engine == db::Engine::sqlite ? took : took / 4;
  }
  pass_.reset();
  const config::Retention& keep = config_.retention;
  const Duration shortest = std::min(
      {keep.archive_after.value_or(1h), keep.delete_after.value_or(1h), keep.inbox.value_or(1h)});
  return std::clamp<Duration>(shortest / 2, 500ms, 1min);
}

}  // namespace redoubt::retention
