#pragma once

#include <optional>
#include <span>
#include <vector>

#include "receiver/job.hpp"
#include "receiver/plan.hpp"
#include "receiver/site.hpp"
#include "store/inbox.hpp"

namespace redoubt::receiver {

// Applies messages: many to a transaction, which is split only to find one that fails.
class Applier {
 public:
  Applier(Site& site, const store::Session& session)
      : site_(site), session_(session), inbox_(session) {}

  // The jobs are of one source. Sorts them, and gives each its answer, which is then committed.
  // After a db::Error some may be done; running them again is safe.
  void run(std::vector<Job>& jobs);
  // How many writes of the last run proved needless, after a race for their rows was lost.
  [[nodiscard]] std::size_t forestalled() const { return forestalled_; }

 private:
  // How far a transaction got: the `planned` jobs were fine, though perhaps rolled back.
  struct Attempt {
    std::size_t planned = 0;
    std::optional<Trial> trial;  // of the job after those
    bool committed = false;
    bool split = false;  // a fault that no one job can be blamed for yet
  };

  void apply(std::span<Job> jobs, std::vector<Job*>& tried);
  void judge(Job& job, Trial& trial);
  void record(const std::vector<Job*>& tried);
  Attempt transact(std::span<Job> jobs);
  std::optional<Attempt> try_once(std::span<Job> jobs, bool first_round);
  void announce(std::span<Job> jobs, const Plan& plan, Instant started);

  Site& site_;
  const store::Session& session_;
  store::Inbox inbox_;
  Sluggish sluggish_;
  std::vector<MessageId> refunds_;
  std::size_t raced_writes_ = 0;  // of the round before
  std::size_t forestalled_ = 0;
};

}  // namespace redoubt::receiver
