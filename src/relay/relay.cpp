#include "relay/relay.hpp"

#include <fmt/core.h>

#include "peer/wire.hpp"
#include "relay/rulings.hpp"

namespace redoubt::relay {
namespace {

// Anything else may be out of date by now, and is left for the sweeper to ask.
bool is_final(const Answer& answer, const store::OutboxRow& row) {
  return answer.status == Answer::Status::applied ||
         (answer.status == Answer::Status::dead && !row.message.discard &&
          answer.generation >= row.message.generation);
}

}  // namespace

Relay::Relay(const config::Config& config, const peer::Seams& seams, const store::Connect& connect,
             alert::Alerts& alerts, metrics::Metrics& metrics, Destinations destinations,
             Destinations fallbacks)
    : site_{.config = config,
            .seams = seams,
            .connect = connect,
            .alerts = alerts,
            .metrics = metrics,
            .destinations = std::move(destinations),
            .fallbacks = std::move(fallbacks)},
      pool_(connect) {}

std::vector<Loop*> Relay::loops() { return {&leases_, &dispatcher_, &sweeper_, &surveyor_}; }

void Relay::confirm(const std::string& destination, const std::vector<Answer>& answers) {
  std::map<MessageId, const Answer*> by_id;
  store::Outbox::Ids ids;
  for (const Answer& answer : answers) {
    by_id[answer.id] = &answer;
    ids.push_back(answer.id.row);
  }
  const auto settle = [&](const store::Session& session) {
    const store::Outbox outbox(session);
    std::vector<store::Change> changes;
    for (const store::OutboxRow& row : outbox.unsettled(ids)) {
      const auto answer = by_id.find(row.message.id);
      const auto topic = site_.config.topics.find(row.message.topic);
      if (answer == by_id.end() || topic == site_.config.topics.end() ||
          row.destination.value_or(topic->second.to) != destination ||
          !is_final(*answer->second, row)) {
        continue;
      }
      changes.push_back(
          Rulings(site_, topic->second, metrics::Line::sweeper).told(row, *answer->second));
      changes.back().terms.destination = destination;
    }
    return outbox.apply(changes);
  };
  try {
    if (pool_.with(settle)) sweeper_.bell()->ring();
  } catch (const db::Error& error) {
    throw peer::Refusal(503, fmt::format("the relay's database: {}", error.what()));
  }
}

void Relay::serve_on(peer::Api& api) {
  peer::Operation operation;
  for (const auto& [name, destination] : site_.config.destinations) {
    if (destination.kind == config::Destination::Kind::receiver) {
      operation.senders[name] = destination.keys;
    }
  }
  operation.serve = [this](const std::string& destination, std::string_view body) {
    confirm(destination, peer::decode_answers(body));
    return "{}";
  };
  api.add("confirmations", std::move(operation));
}

}  // namespace redoubt::relay
