#include "receiver/caller.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "peer/webhook.hpp"

namespace redoubt::receiver {

using store::InboxStatus;

Duration Caller::step() {
  record_ended();
  renew_claims();
  bool started = false;
  for (const std::string& handler : inbox_.handlers_with(InboxStatus::queued)) {
    started |= start_calls(handler);
  }
  return started ? 0s : limits::due_poll;
}

bool Caller::drain() {
  record_ended();
  renew_claims();
  return calls_.empty();
}

// A call stays on the books until its outcome is committed, so a database error loses nothing.
void Caller::record_ended() {
  for (Ended& ended : ended_.take()) {
    Call& call = calls_.at(ended.call);
    call.ended = true;
    call.trial.result = ended.failure ? Trial::Result::failed : Trial::Result::succeeded;
    call.trial.failure = std::move(ended.failure).value_or(Failure{});
    call.job.trial = call.trial;
  }
  std::map<std::string, std::vector<Job>> by_source;
  for (const auto& [number, call] : calls_) {
    if (call.ended) by_source[call.job.message.source].push_back(call.job);
  }
  for (auto& [source, jobs] : by_source) {
    applier_.run(jobs);
    std::erase_if(calls_, [&source = source](const auto& entry) {
      return entry.second.ended && entry.second.job.message.source == source;
    });
  }
}

void Caller::renew_claims() {
  const Instant now = site_.seams.clock.steady();
  if (calls_.empty() || !renewal_.due(now)) return;
  std::vector<const Message*> messages;
  messages.reserve(calls_.size());
  for (const auto& [number, call] : calls_) messages.push_back(&call.job.message);
  inbox_.renew(messages, site_.config.lease);
  renewal_.ran(now, now, site_.config.lease / 4, 0);
}

std::size_t Caller::room_for(const Route& route, const Breaker& breaker) const {
  std::size_t own = 0;
  std::size_t bytes = 0;
  for (const auto& [number, call] : calls_) {
    own += call.route == &route ? 1 : 0;
    bytes += call.job.message.payload.size();
  }
  const Instant now = site_.seams.clock.steady();
  if (breaker.is_open()) return own == 0 && breaker.probe_due(now) ? 1 : 0;
  if (own > 0 && bytes >= limits::calling_bytes) return 0;
  return std::max(breaker.allowance(route.handler->max_concurrency, now), own) - own;
}

bool Caller::start_calls(const std::string& handler) {
  const Route* route = site_.roster.named(handler);
  if (route != nullptr && !route->is(config::Handler::Kind::http)) route = nullptr;
  const Breaker breaker = route != nullptr ? route->breaker() : Breaker();
  const std::size_t room = route != nullptr ? room_for(*route, breaker) : limits::chore_rows;
  if (room == 0) return false;
  std::vector<store::Kept> rows = breaker.is_open()
                                      ? inbox_.to_probe(InboxStatus::queued, handler)
                                      : inbox_.oldest(InboxStatus::queued, handler, room);
  const bool found = !rows.empty();

  // Rows queued under an earlier config may belong to another handler now.
  std::vector<store::Kept> own;
  std::vector<store::Kept> strays;
  for (store::Kept& kept : rows) {
    const bool is_own = &site_.roster.route(kept.message) == route &&
                        site_.roster.may_write(kept.row.source, kept.row.topic);
    // A repair is looked at again, and its claim then fails if it was overtaken meanwhile.
    if (is_own && fence_of(kept.message)) strays.push_back(kept);
    (is_own ? own : strays).push_back(std::move(kept));
  }
  std::vector<Job> jobs = jobs_for(std::move(strays), Job::Kind::kept);
  applier_.run(jobs);
  std::erase_if(own,
                [](const store::Kept& kept) { return kept.row.status != InboxStatus::queued; });
  for (store::Kept& kept : inbox_.claim(std::move(own), site_.config.lease)) {
    const Route& chosen = site_.roster.route(kept.message);
    call(std::move(kept), chosen);
  }
  return found;
}

void Caller::call(store::Kept kept, const Route& route) {
  const auto source = site_.config.sources.find(kept.message.source);
  const bool own_keys = !route.handler->keys.empty() || source == site_.config.sources.end();
  const std::uint64_t number = next_call_++;
  Call& call = calls_[number];
  call = {.job = {.kind = Job::Kind::kept, .message = std::move(kept.message)},
          .route = &route,
          .trial = {.history = kept.row.history, .started = site_.seams.clock.steady()}};
  peer::post_webhook(site_.seams, route.handler->endpoint,
                     own_keys ? route.handler->keys : source->second.keys, call.job.message,
                     [ended = ended_, number](std::optional<Failure> failure) {
                       ended.put({number, std::move(failure)});
                     });
}

}  // namespace redoubt::receiver
