#include "receiver/applier.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/limits.hpp"
#include "log/log.hpp"
#include "receiver/effects.hpp"

namespace redoubt::receiver {
namespace {

using Kind = db::Error::Kind;
using Result = Trial::Result;

std::vector<MessageId> ids_and_links(std::span<const Job> jobs) {
  std::vector<MessageId> ids;
  for (const Job& job : jobs) {
    ids.push_back(job.message.id);
    if (job.message.after) ids.push_back(*job.message.after);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

void count(Site& site, const Job& job) {
  using metrics::Line;
  using metrics::Outcome;
  const bool is_copy = job.kind == Job::Kind::copy;
  Line line = is_copy || (job.trial && !job.trial->history.tried) ? Line::http : Line::sweeper;
  if (job.message.origin) line = Line::kafka;
  const auto note = [&](Outcome outcome, std::optional<Duration> latency = {}) {
    site.metrics.count(Side::inbox, job.message, line, outcome, latency);
  };
  const Answer::Status status = job.answer.status;
  if (status == Answer::Status::applied) {
    note(Outcome::confirmed, site.seams.clock.wall() - from_micros(job.message.id.created));
  } else if (status != Answer::Status::held) {
    note(status == Answer::Status::dead ? Outcome::dead : Outcome::discarded);
  } else if (job.trial && job.trial->counts) {
    note(Outcome::failed);
  } else if (is_copy) {
    note(Outcome::sent);
  }
}

store::Fences repaired_keys(std::span<const Job> jobs) {
  store::Fences keys;
  for (const Job& job : jobs) {
    if (fence_of(job.message)) keys.try_emplace({job.message.topic, *job.message.key});
  }
  return keys;
}

bool calls_procedures(std::span<const Job> jobs, Roster& roster) {
  return std::ranges::any_of(
      jobs, [&](const Job& job) { return roster.route(job.message).calls_procedures.load(); });
}

}  // namespace

void Applier::run(std::vector<Job>& jobs) {
  // In id order a predecessor comes first, and two transactions lock rows in the same order.
  std::ranges::stable_sort(jobs, {}, [](const Job& job) { return job.message.id; });
  sluggish_.clear();
  refunds_.clear();
  forestalled_ = 0;
  std::vector<Job*> tried;
  apply(jobs, tried);
  // Failures are written last, when it is known whether they add up to an outage.
  inbox_.refund(refunds_);
  record(tried);
}

void Applier::apply(std::span<Job> jobs, std::vector<Job*>& tried) {
  std::size_t size = limits::chore_rows;
  while (!jobs.empty()) {
    Job& first = jobs.front();
    if (first.trial) {
      judge(first, *first.trial);
      tried.push_back(&first);
      jobs = jobs.subspan(1);
      continue;
    }
    const auto most = std::min({size, jobs.size(), site_.roster.route(first.message).batch.load()});
    const auto window = jobs.first(most);
    const auto untried = std::ranges::find_if(window, [](const Job& job) { return !!job.trial; });
    Attempt attempt = transact({window.begin(), untried});
    if (attempt.split) {
      size = attempt.planned / 2;
      continue;
    }
    // After a failure the next is likely near, and what was sent past it is wasted.
    size = attempt.trial ? (attempt.planned * 2) + 2 : std::min(size * 2, limits::chore_rows);
    if (attempt.trial) jobs[attempt.planned].trial = std::move(attempt.trial);
    if (attempt.committed) jobs = jobs.subspan(attempt.planned);
  }
}

void Applier::judge(Job& job, Trial& trial) {
  Route& route = site_.roster.route(job.message);
  if (trial.result == Result::succeeded) {
    site_.roster.succeeded(route, trial.started);
  } else if (trial.result == Result::too_slow) {
    if (sluggish_[&route]++ > 0) return;
    log::warn(
        "handler {} is slow on message {}, or waits for a lock; it will run alone, for up to {}",
        route.name, job.message.id.row, describe(route.handler->timeout));
  } else {
    const Verdict verdict = site_.roster.failed(route, job.message, trial.history, trial.failure);
    trial.counts = verdict.counts;
    refunds_.insert(refunds_.end(), verdict.refunds.begin(), verdict.refunds.end());
    log::write(verdict.counts ? log::Level::warn : log::Level::debug,
               fmt::format("handler {} failed on message {}: {}", route.name, job.message.id.row,
                           trial.failure.cause));
  }
}

void Applier::record(const std::vector<Job*>& tried) {
  if (tried.empty()) return;
  std::vector<Job> together;
  together.reserve(tried.size());
  for (const Job* job : tried) together.push_back(*job);
  transact(together);
  for (std::size_t i = 0; i < tried.size(); ++i) tried[i]->answer = together[i].answer;
}

Applier::Attempt Applier::transact(std::span<Job> jobs) {
  raced_writes_ = 0;
  for (int round = 1;; ++round) {
    try {
      if (auto attempt = try_once(jobs, round == 1)) return std::move(*attempt);
    } catch (const db::Error& error) {
      if (error.kind != Kind::contention) throw;
      // Smaller transactions hold fewer of the handlers' locks.
      if (jobs.size() > 1 && !jobs.front().trial) return {.planned = jobs.size(), .split = true};
    }
    if (round == limits::contention_retries) {
      throw db::Error(Kind::contention, "", "other transactions keep getting in the way", "");
    }
  }
}

// Nothing if it is to be tried again.
std::optional<Applier::Attempt> Applier::try_once(std::span<Job> jobs, bool first_round) {
  const Instant started = site_.seams.clock.steady();
  const db::TransactionOptions options{.calls_procedures = calls_procedures(jobs, site_.roster)};
  db::Transaction transaction(session_.connection(), options);
  const std::string& source = jobs.front().message.source;
  store::Snapshot snapshot = inbox_.look(source, ids_and_links(jobs));
  snapshot.fences = inbox_.fences(source, repaired_keys(jobs));
  Plan plan(jobs, std::move(snapshot), site_.roster, site_.seams, sluggish_);
  store::Inbox::Written written = inbox_.write(plan.writes, take_leading(plan));
  forestalled_ += raced_writes_ - std::min(raced_writes_, plan.writes.size());
  raced_writes_ = written.raced ? plan.writes.size() : 0;
  if (written.raced) return std::nullopt;
  if (auto halt = finish_effects(plan, jobs, std::move(written.effects),
                                 {session_.connection(), options, site_.seams.clock})) {
    if (!halt->trial) return Attempt{.planned = halt->job + 1, .split = true};
    // If the database is away, the next round meets that sooner. If only a handler meets it again,
    // as through a foreign table, the outage is that handler's alone.
    if (first_round && halt->trial->failure.blame == Blame::outage) return std::nullopt;
    return Attempt{.planned = halt->job, .trial = std::move(halt->trial)};
  }
  // A repair may have waited for the row lock of a newer message, and then overwritten it.
  const auto applied = [](const auto& entry) { return entry.second.applied; };
  if (!std::ranges::equal(inbox_.fences(source, plan.fences()), plan.fences(), {}, applied,
                          applied)) {
    return std::nullopt;
  }
  try {
    transaction.commit();
  } catch (const db::Error& error) {
    // A deferred constraint fails only now, and does not say whose statement broke it.
    if (plan.effects.empty() || error.kind == Kind::away) throw;
    const Plan::Effect& only = plan.effects.front();
    Trial trial = trial_for(error, only);
    if (plan.effects.size() > 1) return Attempt{.planned = plan.answers.size(), .split = true};
    return Attempt{.planned = only.job, .trial = std::move(trial)};
  }
  announce(jobs, plan, started);
  if (written.woke) site_.stir();
  return Attempt{.planned = plan.answers.size(), .trial = plan.unbound, .committed = true};
}

void Applier::announce(std::span<Job> jobs, const Plan& plan, Instant started) {
  const Duration each = (site_.seams.clock.steady() - started) / (std::ssize(plan.effects) + 1);
  const auto fit =
      static_cast<std::size_t>(limits::transaction_aim / std::max<Duration>(each, 1us));
  const Route* previous = nullptr;
  for (const Plan::Effect& effect : plan.effects) {
    if (std::exchange(previous, effect.route) == effect.route) continue;
    site_.roster.succeeded(*effect.route, started);
    effect.route->batch = std::clamp<std::size_t>(fit, 1, limits::chore_rows);
  }
  bool left_work = false;
  for (std::size_t i = 0; i < plan.answers.size(); ++i) {
    Job& job = jobs[i];
    job.answer = plan.answers[i];
    if (!plan.changed[i]) continue;
    count(site_, job);
    const Answer::Status status = job.answer.status;
    if (status == Answer::Status::dead) {
      site_.alerts.dead(Side::inbox, job.message.topic, job.message.id,
                        job.trial ? job.trial->failure.cause
                                  : not_allowed(job.message.source, job.message.topic));
    }
    const bool is_parked = job.answer.after.has_value();
    left_work |= (status == Answer::Status::held && !is_parked) || status == Answer::Status::dead;
    // Only a copy that came by HTTP has a request to be answered in.
    if (status != Answer::Status::held && (job.kind != Job::Kind::copy || job.message.origin)) {
      site_.callbacks.add(job.message.source, job.answer);
    }
  }
  if (left_work) site_.stir();
}

}  // namespace redoubt::receiver
