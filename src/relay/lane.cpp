#include "relay/lane.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/limits.hpp"
#include "log/log.hpp"

namespace redoubt::relay {
namespace {

constexpr std::size_t first_batch = 32;
constexpr Duration rest_after_error = 1s;

}  // namespace

Lane::Lane(Site& site, const config::Topic& topic, const store::Outbox& outbox, Outlet& outlet,
           Mailbox<Landing> landings)
    : site_(site),
      topic_(topic),
      outbox_(outbox),
      outlet_(outlet),
      landings_(std::move(landings)),
      window_(topic.ordered),
      intake_(site, topic, outbox, window_),
      batch_limit_(std::min(first_batch, outlet.config.max_batch)) {
  ++outlet.lanes;
}

// Keeps the outlet's count of bytes true, and lets the other topics go on after an error.
template <typename Work>
auto Lane::on_window(Work work) {
  struct Recount {
    Lane& lane;
    std::size_t before;
    ~Recount() { lane.outlet_.bytes += lane.window_.bytes() - before; }
  };
  const Recount recount{*this, window_.bytes()};
  try {
    return work();
  } catch (const db::Error&) {
    resting_until_ = site_.now() + rest_after_error;
    throw;
  }
}

bool Lane::in_outage() const { return outlet_.breaker.is_open() || judge_.breaker().is_open(); }

bool Lane::may_probe() const {
  const auto allows = [now = site_.now()](const Breaker& breaker) {
    return !breaker.is_open() || breaker.probe_due(now);
  };
  return allows(outlet_.breaker) && allows(judge_.breaker()) &&
         !(outlet_.breaker.is_open() && outlet_.probing) &&
         std::ranges::none_of(flights_, &Flight::probe);
}

void Lane::stand_down() {
  entered_ = false;
  on_window([&] { intake_.rewind(window_.evict_all()); });
  intake_.forget_news();
  if (flights_.empty()) site_.tenure.leave(topic_.name);
}

bool Lane::read() {
  if (!site_.tenure.enter(topic_.name, site_.now())) {
    stand_down();
    return false;
  }
  entered_ = true;
  if (site_.now() < resting_until_) return false;
  const bool found = on_window([&] {
    if (in_outage()) {
      intake_.rewind(window_.evict_all());
      intake_.settle_discards();
      return false;
    }
    // Leaves room for the destination's other topics, however long this one's backlog.
    const std::size_t own = outlet_.lanes > 1 ? outlet_.budget / 4 * 3 : outlet_.budget;
    return intake_.refill(std::min(outlet_.budget - std::min(outlet_.budget, outlet_.bytes),
                                   own - std::min(own, window_.bytes())));
  });
  if (found) last_active_ = site_.now();
  if (is_idle()) site_.tenure.leave(topic_.name);
  return found;
}

bool Lane::send() {
  const Instant now = site_.now();
  // The lease is looked at again because the process may have been paused since the read.
  if (!entered_ || now < resting_until_ || !site_.tenure.holds(topic_.name, now)) return false;
  const bool probe = in_outage();
  const std::size_t most = outlet_.config.max_concurrency;
  if (probe) {
    if (now < next_probe_search_ || !may_probe()) return false;
    next_probe_search_ = now + limits::due_poll;
    on_window([&] {
      intake_.rewind(window_.evict_all());
      intake_.add_probe();
    });
  } else if (outlet_.requests >= outlet_.breaker.allowance(most, now) ||
             flights_.size() >= judge_.breaker().allowance(most, now)) {
    return false;
  }
  if (!window_.has_ready()) return false;

  const Flight& flight =
      flights_.emplace_back(Flight{.number = next_flight_++,
                                   .rows = window_.take(batch_limit_, limits::batch_bytes),
                                   .started = now,
                                   .probe = probe});
  std::vector<const Message*> messages;
  messages.reserve(flight.rows.size());
  for (const store::OutboxRow& row : flight.rows) messages.push_back(&row.message);
  ++outlet_.requests;
  outlet_.probing |= probe;
  outlet_.destination.send(
      messages, [landings = landings_, this, number = flight.number](peer::Outcome outcome) {
        landings.put({this, number, std::move(outcome)});
      });
  return true;
}

void Lane::land(std::uint64_t number, const peer::Outcome& outcome) {
  const auto flight = std::ranges::find(flights_, number, &Flight::number);
  --outlet_.requests;
  if (flight->probe) outlet_.probing = false;
  flight->landed = true;
  if (outcome.failure) {
    failed(*flight, *outcome.failure);
  } else {
    succeeded(*flight, outcome.answers);
  }
}

void Lane::destination_answered(const Flight& flight) {
  if (!outlet_.breaker.succeeded(flight.started, site_.now())) return;
  site_.alerts.resolve("destination " + topic_.to,
                       fmt::format("destination {} is back", topic_.to));
}

void Lane::succeeded(const Flight& flight, const std::vector<Answer>& answers) {
  const Instant now = site_.now();
  outlet_.last_success = now;
  destination_answered(flight);
  if (judge_.succeeded(flight.started, now)) {
    site_.alerts.resolve("topic " + topic_.name, fmt::format("topic {} flows again", topic_.name));
  }
  for (std::size_t i = 0; i < flight.rows.size(); ++i) {
    changes_.push_back(rulings_.delivered(flight.rows[i], answers.at(i)));
  }
  // Batches grow with the backlog, as long as answers come well within the timeout.
  const Duration took = now - flight.started;
  const Duration timeout = outlet_.config.endpoint.timeout;
  if (took > timeout / 3) {
    batch_limit_ = std::max<std::size_t>(std::min(batch_limit_, flight.rows.size()) / 2, 1);
  } else if (took < timeout / 8) {
    batch_limit_ = std::clamp(flight.rows.size() * 2, batch_limit_, outlet_.config.max_batch);
  }
  log::debug("topic {}: {} sent to {} in {}", topic_.name, flight.rows.size(), topic_.to,
             describe(took));
}

void Lane::failed(Flight& flight, const Failure& failure) {
  const Instant now = site_.now();
  const store::OutboxRow& first = flight.rows.front();
  flight.failed = true;
  if (failure.blame == Blame::message) destination_answered(flight);
  if (failure.blame == Blame::outage || outlet_.breaker.is_open()) {
    if (outlet_.breaker.trip(failure, now, site_.seams.random)) {
      site_.alerts.raise("destination " + topic_.to,
                         fmt::format("destination {} is away: {}. Its messages wait and spend no "
                                     "attempts. `redoubt doctor` tests it",
                                     topic_.to, failure.cause));
    }
    batch_limit_ = std::min(batch_limit_, first_batch);
    // One row carries the reason, for `status` to show; the others need no write.
    changes_.push_back(rulings_.excused(first, failure));
    return;
  }
  if (flight.rows.size() > 1) {
    // Only a message that was sent alone can be blamed.
    batch_limit_ = std::max<std::size_t>(std::min(batch_limit_, flight.rows.size() / 4), 1);
    window_.put_back(std::exchange(flight.rows, {}));
    return;
  }
  const Verdict verdict = judge_.failed(first.message, first.history, failure, outlet_.last_success,
                                        now, site_.seams.random);
  changes_.push_back(verdict.counts ? rulings_.charged(first, failure)
                                    : rulings_.excused(first, failure));
  refunds_.insert(refunds_.end(), verdict.refunds.begin(), verdict.refunds.end());
  if (verdict.opened) {
    site_.alerts.raise("topic " + topic_.name,
                       fmt::format("topic {} is failing at {}: {}. Its messages wait and spend no "
                                   "attempts. See `redoubt show {}`",
                                   topic_.name, topic_.to, failure.cause, first.message.id.row));
  }
}

void Lane::settle() {
  if (site_.now() < resting_until_ || std::ranges::none_of(flights_, &Flight::landed)) return;
  on_window([&] {
    if (outbox_.apply(changes_)) intake_.note_woken();
    changes_.clear();
    outbox_.refund(refunds_);
    refunds_.clear();
    std::erase_if(flights_, [&](const Flight& flight) {
      if (!flight.landed) return false;
      // What follows a failed row must be read again, to learn that it has to wait.
      for (const store::OutboxRow& row : flight.rows) {
        if (flight.failed) intake_.rewind(window_.evict_chain(row.message));
      }
      window_.finish(flight.rows);
      return true;
    });
  });
  if (is_idle()) site_.tenure.leave(topic_.name);
}

}  // namespace redoubt::relay
