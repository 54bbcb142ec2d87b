#include "ops/pauses.hpp"

#include "store/marks.hpp"

namespace redoubt::ops {

bool set_paused(const store::Session& session, const config::Config& config,
                const std::string& topic, bool paused, const Intent& intent) {
  const store::Marks marks(session);
  const bool was_paused = marks.paused(intent.side).contains(topic);
  if (!was_paused) require_topic(config, intent.side, topic);
  audited(session, intent, paused ? "pause" : "resume", topic, [&] {
    if (!intent.dry_run) marks.set_paused(intent.side, topic, paused);
    return was_paused == paused ? 0 : 1;
  });
  return was_paused != paused;
}

}  // namespace redoubt::ops
