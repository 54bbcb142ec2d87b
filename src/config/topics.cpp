#include <fmt/core.h>

#include <algorithm>

#include "config/quantities.hpp"
#include "config/sections.hpp"
#include "config/table.hpp"

namespace redoubt::config {
namespace {

void check_local_handlers(const Value& to, const std::string& topic, const Config& config) {
  const auto handlers = config.handlers.find(topic);
  if (handlers == config.handlers.end()) {
    const bool dotted = topic.find('.') != std::string::npos;
    to.fail(fmt::format(
        R"(is "local", but the topic has no handlers; add [handlers.{0}{1}{0}] with from = "local")",
        dotted ? "\"" : "", topic));
  }
  if (std::ranges::count(handlers->second.from, local) == 0) {
    to.fail(R"(is "local", but the topic's handlers do not take it; add "local" to their `from`)");
  }
}

std::string read_to(const Value& value, const std::string& topic, Config& config) {
  const std::vector<Value> items = value.items();
  if (items.size() != 1) {
    value.fail(fmt::format("lists {} destinations, but a topic goes to exactly one; name one",
                           items.size()));
  }
  const Value& item = items.front();
  std::string name = item.text();
  if (name == local) {
    check_local_handlers(item, topic, config);
    config.destinations.emplace(name, Destination{.name = name, .kind = Destination::Kind::local});
  } else if (!config.destinations.contains(name)) {
    NameList known = names_in(config.destinations);
    if (!config.destinations.contains(local)) known.emplace_back(local);
    const std::string fix = "add it as [destinations.NAME], or use " + one_of(known);
    item.fail(fmt::format("is {}, which is not a destination; {}", item.written(),
                          suggest(name, known, fix)));
  }
  return name;
}

}  // namespace

void read_topic(const Value& value, Config& config) {
  Table table(value);
  Topic topic{.name = value.key()};
  const auto to = table.find("to");
  if (const auto order = table.find("order")) topic.ordered = order->choice({"key", "none"}) == 0;
  if (const auto retry = table.find("retry")) topic.retry = read_retry(*retry);
  if (const auto age = table.find("give_up_after")) {
    topic.give_up_after = read_duration(*age, 1ms, longest_duration);
  }
  topic.backlog_alert = read_backlog_alert(table.find("backlog_alert"), config.backlog_alert);
  const auto reconcile = table.find("reconcile");
  table.finish();
  check_topic(value);
  if (!to) value.fail(R"(has no destination; add to = "NAME", or to = "local")");
  topic.to = read_to(*to, topic.name, config);
  const Destination& destination = config.destinations.at(topic.to);
  if (destination.kafka && !kafka::is_topic_name(destination.kafka_topic_for(topic.name))) {
    to->fail(
        "makes a Kafka topic that is not valid, or over 249 characters; change its `kafka_topic`");
  }
  if (reconcile) {
    topic.reconcile = read_comparison(*reconcile, config);
    if (!destination.has_inbox()) reconcile->fail("needs a receiver to compare with; remove it");
  }
  config.topics.emplace(value.key(), std::move(topic));
}

}  // namespace redoubt::config
