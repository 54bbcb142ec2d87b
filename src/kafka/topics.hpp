#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kafka/client.hpp"

// Questions to the brokers. Each waits limits::broker_time at most, and throws Error if they are
// away.
namespace redoubt::kafka {

// The topics that this client may see, with how many partitions each has.
std::map<std::string, int> list_topics(const Client& client);

// Creates those that are missing, or with `only_ask` finds out whether it could. Returns why, with
// the fix, for each that still is.
std::map<std::string, std::string> ensure_topics(const Client& client,
                                                 const std::vector<std::string>& topics,
                                                 bool only_ask = false);

// The topic's max.message.bytes, if this client may read it.
std::optional<std::int64_t> record_limit(const Client& client, const std::string& topic);

// Of the client's group, in those of the topics that exist.
Positions read_positions(const Client& client, const std::vector<std::string>& topics);

}  // namespace redoubt::kafka
