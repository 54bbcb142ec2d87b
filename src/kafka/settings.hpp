#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/secret.hpp"

namespace redoubt::kafka {

// One [kafka.NAME].
struct Settings {
  std::string name;
  std::string where;                         // FILE:LINE
  std::map<std::string, Secret> properties;  // librdkafka's
  bool create_topics = true;
  int partitions = 6;
  int replication = -1;  // the brokers' default

  [[nodiscard]] std::optional<std::string> property(const std::string& key) const;
};

// Every property that librdkafka has.
const std::vector<std::string>& property_names();
// Why a known property may not have this value, with the fix; nothing if it may.
std::optional<std::string> property_problem(const std::string& name, const std::string& value);

// Up to 249 of [A-Za-z0-9._-].
bool is_topic_name(std::string_view name);

}  // namespace redoubt::kafka
