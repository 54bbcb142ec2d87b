#pragma once

#include <string>

#include "config/config.hpp"
#include "kafka/inspection.hpp"

namespace redoubt::ops {

// The topics and groups that `run` will use on a cluster.
kafka::Needs kafka_needs(const config::Config& config, const std::string& cluster);

}  // namespace redoubt::ops
