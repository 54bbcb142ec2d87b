#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "store/search.hpp"

namespace redoubt::ops {

struct TopicStatus {
  std::string topic;
  bool configured = false;
  bool paused = false;
  std::optional<std::string> destination;
  std::optional<std::string> owner;  // the instance that holds its lease
  store::Tally tally;
};

// Every topic that the config or the table has, by name.
std::vector<TopicStatus> overview(const store::Session& session, const config::Config& config,
                                  store::Side side);

}  // namespace redoubt::ops
