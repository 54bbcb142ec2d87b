#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/loop.hpp"
#include "relay/lane.hpp"
#include "relay/tempo.hpp"

namespace redoubt::relay {

// Line 1. One poll serves all topics. Requests run in the background, so reading and settling
// overlap with them, and a destination that hangs delays no other.
class Dispatcher final : public Loop {
 public:
  explicit Dispatcher(Site& site);

  [[nodiscard]] std::string_view name() const override { return "dispatcher"; }
  Duration step() override;
  bool drain() override;
  // To be stepped until this has drained.
  [[nodiscard]] Loop& scribe() { return scribe_; }

 private:
  void land();
  void poll();
  void poll_new();
  void poll_due();
  // Null unless the config has a way for it, and this instance its lease.
  Lane* lane_for(const store::Queue& queue);
  static void send(const std::vector<Lane*>& lanes);
  [[nodiscard]] std::vector<Lane*> busy_lanes();

  Site& site_;
  store::Session session_;
  store::Outbox outbox_{session_};
  Mailbox<Landing> landings_{*this};
  Mailbox<Errand> errands_{*this};
  Scribe scribe_{site_, errands_};
  std::map<std::string, Outlet> outlets_;
  std::map<store::Queue, Lane> lanes_;
  const bool fans_out_ = site_.config.fans_out();

  Tempo tempo_;
  Instant next_poll_;
  Pace new_poll_;
  Pace due_poll_;
  Pace crowd_warning_;
};

}  // namespace redoubt::relay
