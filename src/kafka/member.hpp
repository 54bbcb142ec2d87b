#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kafka/client.hpp"

namespace redoubt::kafka {

// One handle's life in a consumer group. A record that must wait is kept in hand with its partition
// paused, so waiting never blocks a poll. For one thread.
class Member {
 public:
  using Place = std::pair<std::string, std::int32_t>;

  Member(const Settings& settings, const Subscription& subscription);
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  // Commits what is stored, and leaves the group.
  ~Member();

  // Records that are due, waiting up to `wait` for the first. Keeps the membership alive.
  std::vector<Record> poll(Duration wait);
  // While held, poll() brings no new records.
  void hold(bool held);
  void store(const std::map<Place, std::int64_t>& offsets);

  [[nodiscard]] const std::optional<std::string>& trouble() const { return trouble_; }
  [[nodiscard]] bool is_spent() const { return client_.is_spent(); }

 private:
  struct Waiting {
    Record record;
    Instant due;
  };

  Client::Role role(const Settings& settings);
  void check_topics();
  void rebalance(bool assigned, rd_kafka_topic_partition_list_t* list);
  void apply_pauses();
  void note_error(const rd_kafka_message_t& message);

  const Subscription& subscription_;
  SystemClock clock_;
  std::set<Place> assigned_;
  std::set<Place> paused_;
  std::map<Place, Waiting> waiting_;
  bool held_ = false;
  bool subscribed_ = false;
  std::optional<Instant> next_check_ = Instant::min();
  Instant refused_ = Instant::min();
  std::optional<std::string> trouble_;
  Client client_;
};

}  // namespace redoubt::kafka
