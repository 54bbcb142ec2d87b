#pragma once

#include "core/loop.hpp"
#include "receiver/applier.hpp"

namespace redoubt::receiver {

// Runs what the inbox keeps once its time has come: a rung of the ladder, a predecessor that has
// settled, or the end of a handler's outage.
class Reviver final : public Loop {
 public:
  explicit Reviver(Site& site) : site_(site), session_(site.connect()) {}

  [[nodiscard]] std::string_view name() const override { return "reviver"; }
  Duration step() override;

 private:
  bool run(std::vector<store::Kept> rows);
  void wake_missed();

  Site& site_;
  store::Session session_;
  store::Inbox inbox_{session_};
  Applier applier_{site_, session_};
  Instant resting_until_ = Instant::min();
  Pace patrol_;
  std::optional<std::int64_t> next_link_;
};

// Runs SQL handlers that may take long, one message at a time: those too slow for a batch, and the
// probes of an outage. Nothing else waits for it.
class Soloist final : public Loop {
 public:
  explicit Soloist(Site& site) : site_(site), session_(site.connect()) {}

  [[nodiscard]] std::string_view name() const override { return "soloist"; }
  Duration step() override;

 private:
  Site& site_;
  store::Session session_;
  store::Inbox inbox_{session_};
  Applier applier_{site_, session_};
  Pace newcomers_;
};

}  // namespace redoubt::receiver
