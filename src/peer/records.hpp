#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/message.hpp"
#include "kafka/cluster.hpp"

// Messages as Kafka records: CloudEvents in binary mode. docs/kafka.md lists the headers.
namespace redoubt::peer {

// RECEIVER.SOURCE.TOPIC, so that ACLs can say who may write.
std::string receivers_topic(const std::string& receiver, const std::string& source,
                            const std::string& topic);

kafka::Record record_for_anyone(std::string kafka_topic, const Message& message);
kafka::Record record_for_receiver(std::string kafka_topic, const Message& message);

// Throws Refusal unless it is a message of that source and topic.
Message read_record(const kafka::Record& record, const std::string& source,
                    const std::string& topic, std::size_t max_payload);

// Why a record goes to a retry or dead-letter topic.
struct Setback {
  std::string to;
  std::optional<Origin> origin;
  std::string reason;
  std::int64_t attempts = 0;
  std::optional<Timestamp> due;
};

// Readdresses the record, with each of Spring Kafka's headers once.
kafka::Record set_back(kafka::Record record, const Setback& setback);

// What a retry record says.
struct Wake {
  MessageId id;
  std::int64_t attempts = 0;
  Timestamp due;
};
std::optional<Wake> read_wake(const kafka::Record& record);

}  // namespace redoubt::peer
