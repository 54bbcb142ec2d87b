#include "ops/pauses.hpp"

#include <fmt/core.h>

#include "config/suggestion.hpp"
#include "ops/messages.hpp"
#include "store/marks.hpp"

namespace redoubt::ops {

void require_topic(const config::Config& config, store::Side side, const std::string& topic) {
  const config::NameList known = side == store::Side::outbox ? config::names_in(config.topics)
                                                             : config::names_in(config.handlers);
  if (std::ranges::count(known, topic) > 0) return;
  throw BadRequest(fmt::format("topic: the config has no \"{}\"; {}", topic,
                               config::suggest(topic, known, "`redoubt status` lists its topics")));
}

bool set_paused(const store::Session& session, const config::Config& config, store::Side side,
                const std::string& topic, bool paused, bool dry_run) {
  const store::Marks marks(session);
  const bool was_paused = marks.paused(side).contains(topic);
  if (!was_paused) require_topic(config, side, topic);
  if (!dry_run) marks.set_paused(side, topic, paused);
  return was_paused != paused;
}

}  // namespace redoubt::ops
