#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "core/clock.hpp"
#include "core/loop.hpp"
#include "core/message.hpp"

namespace redoubt::alert {

// What needs a person. Each trouble is told once, and so is its end. Thread-safe. Texts name the
// next command, and never quote a payload or a secret.
class Alerts final : public Loop {
 public:
  explicit Alerts(const Clock& clock) : clock_(clock) {}

  // `subject` identifies the trouble.
  void raise(const std::string& subject, const std::string& text);
  void resolve(const std::string& subject, const std::string& text);

  // The first of a topic and cause is told at once; more within a minute are told as a count.
  void dead(const std::string& topic, MessageId id, const std::string& cause);
  // Likewise, for a Kafka record that is no message.
  void set_aside(const std::string& kafka_topic, const std::string& cause);

  // News that has no end to wait for, such as a summary.
  void tell(const std::string& text, bool is_trouble);

  void database_away(const std::string& why);
  // Ends that alert, unless another part of the process has only just met the trouble.
  void database_answered();

  [[nodiscard]] std::string_view name() const override { return "alerts"; }
  Duration step() override;
  bool drain() override;

 private:
  struct Series {
    Instant since;
    std::int64_t untold = 0;
  };

  // `more` follows a count.
  void one_of_many(const std::string& text, const std::string& more);
  void tell_counts(Instant older_than);

  const Clock& clock_;
  std::mutex mutex_;
  std::map<std::string, Instant> open_;   // when last raised
  std::map<std::string, Series> series_;  // by the text for more of them
};

}  // namespace redoubt::alert
