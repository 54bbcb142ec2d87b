#include "app/node.hpp"

#include "app/local_destination.hpp"
#include "receiver/receiver.hpp"
#include "receiver/sql_handler.hpp"
#include "reconcile/responder.hpp"
#include "reconcile/scheduler.hpp"
#include "relay/kafka_destination.hpp"
#include "relay/relay.hpp"
#include "store/schema.hpp"

namespace redoubt::app {

Node::Node(const config::Config& config, const peer::Seams& seams, store::Connect connect,
           kafka::Clusters clusters)
    : config_(config),
      connect_(std::move(connect)),
      clusters_(std::move(clusters)),
      alerts_(seams.clock),
      api_(seams.clock, config.name) {
  if (config.is_receiver()) {
    receiver_ = std::make_unique<receiver::Receiver>(config, seams, connect_, alerts_, clusters_);
    receiver_->serve_on(api_);
    responder_ = std::make_unique<reconcile::Responder>(reconcile_site(config, seams, connect_));
    responder_->serve_on(api_);
  }
  if (!config.is_relay()) return;
  relay::Destinations destinations;
  relay::Destinations fallbacks;
  for (const auto& [name, destination] : config.destinations) {
    if (destination.kind == config::Destination::Kind::local) {
      destinations[name] = local_ = std::make_shared<LocalDestination>(*receiver_);
    } else if (destination.kafka) {
      destinations[name] = relay::make_kafka(destination, clusters_.at(*destination.kafka));
    } else {
      destinations[name] = relay::make_remote(config.name, destination, seams);
    }
    if (destination.fallback)
      fallbacks[name] = relay::make_kafka(destination, clusters_.at(*destination.fallback));
  }
  relay_ = std::make_unique<relay::Relay>(config, seams, connect_, alerts_, std::move(destinations),
                                          std::move(fallbacks));
  relay_->serve_on(api_);
  const auto is_compared = [&](const auto& topic) {
    return config.destinations.at(topic.second.to).has_inbox();
  };
  if (config.reconcile.at && std::ranges::any_of(config.topics, is_compared)) {
    scheduler_ =
        std::make_unique<reconcile::Scheduler>(reconcile_site(config, seams, connect_), alerts_);
  }
}

Node::~Node() = default;

bool Node::prepare() {
  using Kind = db::Error::Kind;
  try {
    const store::Session session = connect_();
    if (config_.database.engine == db::Engine::sqlite) store::migrate(session, config_.name);
    store::require_schema(session, config_.name);
    for (const config::Handler* handler :
         receiver::handlers_of(config_, config::Handler::Kind::sql)) {
      receiver::check(*handler, session.connection());
    }
  } catch (const db::Error& error) {
    if (error.kind != Kind::away && error.kind != Kind::timeout && error.kind != Kind::contention) {
      throw;
    }
    alerts_.database_away(error.what());
    return false;
  }
  api_.open();
  return true;
}

std::vector<std::vector<Loop*>> Node::stages() {
  std::vector<std::vector<Loop*>> stages;
  if (relay_) stages.push_back(relay_->loops());
  if (scheduler_) stages.back().push_back(scheduler_.get());
  if (local_) stages.push_back({local_.get()});
  if (receiver_) stages.push_back(receiver_->loops());
  if (responder_) stages.back().push_back(&responder_->scanner());
  stages.push_back({&alerts_});
  return stages;
}

reconcile::Site reconcile_site(const config::Config& config, const peer::Seams& seams,
                               store::Connect connect) {
  if (!connect) connect = connector(config, seams.clock);
  reconcile::Site site{config, seams, connect, connect};
  if (const auto& replica = config.reconcile.replica) {
    site.connect_for_scan = [&replica, &clock = seams.clock] {
      return store::Session(db::open(*replica, clock), clock);
    };
  }
  return site;
}

store::Connect connector(const config::Config& config, const Clock& clock) {
  return [&config, &clock] { return store::Session(db::open(config.database, clock), clock); };
}

}  // namespace redoubt::app
