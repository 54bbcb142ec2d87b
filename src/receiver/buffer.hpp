#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "core/breaker.hpp"
#include "receiver/site.hpp"

namespace redoubt::receiver {

// Forwards one source's HTTP batches to the receiver's own Kafka. Thread-safe.
class Buffer {
 public:
  Buffer(Site& site, std::string source) : site_(site), source_(std::move(source)) {}

  // Removes the messages that Kafka acknowledged, and answers for them. The rest are the caller's
  // to apply, so a buffer that is away costs speed and nothing else.
  std::vector<Answer> absorb(std::vector<Message>& messages);

 private:
  [[nodiscard]] bool is_open_for_use();
  void note(const std::vector<kafka::Receipt>& receipts, Instant started);

  Site& site_;
  std::string source_;
  std::mutex mutex_;
  Breaker breaker_;
};

}  // namespace redoubt::receiver
