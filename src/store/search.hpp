#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/message.hpp"
#include "store/session.hpp"

namespace redoubt::store {

enum class Side : std::uint8_t { outbox, inbox };

struct Filter {
  std::optional<std::string> topic;
  std::optional<std::string> key;
  std::optional<std::string> type;
  std::optional<std::string> status;
  std::optional<std::string> error;  // a part of last_error
  std::optional<Timestamp> since;
  std::optional<Timestamp> until;

  [[nodiscard]] bool empty() const {
    return !topic && !key && !type && !status && !error && !since && !until;
  }
};

struct Listing {
  MessageId id;
  std::optional<std::string> source;  // in the inbox
  std::string topic;
  std::optional<std::string> key;
  std::optional<std::string> type;
  std::optional<std::string> destination;  // in the outbox
  std::string status;
  std::int64_t attempts = 0;
  std::int64_t generation = 0;
  bool discard = false;
  Timestamp updated_at;
  std::optional<Timestamp> next_attempt_at;
  std::optional<std::string> last_error;
  std::optional<std::string> place;
  std::optional<Duration> since_sent;
};

struct Story {
  std::optional<std::string> payload;  // the inbox keeps none once settled
  std::optional<std::string> headers;
  std::optional<std::int64_t> waits_for;
  std::int64_t behind = 0;
  std::vector<std::int64_t> first_behind;
};

struct Tally {
  std::map<std::string, std::int64_t> counts;  // by status
  std::optional<Duration> oldest;              // of the unsettled
  std::vector<std::pair<std::string, std::int64_t>> errors;
  std::map<std::string, std::int64_t> places;  // of the unsettled
  std::int64_t set_aside = 0;                  // Kafka records, at a receiver
};

// What operators look at, on either side.
class Search {
 public:
  Search(const Session& session, Side side) : session_(session), side_(side) {}

  [[nodiscard]] std::map<std::string, Tally> tallies() const;  // by topic
  [[nodiscard]] std::vector<Listing> by_row(std::int64_t row) const;
  [[nodiscard]] std::vector<Listing> latest(const Filter& filter, std::size_t limit) const;
  // The next unsettled ones, or CONFIRMED ones if the filter says so, oldest first.
  [[nodiscard]] std::vector<Listing> page(const Filter& filter,
                                          const std::optional<Listing>& after) const;
  [[nodiscard]] Story story(const Listing& listing) const;

 private:
  [[nodiscard]] std::vector<db::Result> run(std::string_view query, Args args) const;
  [[nodiscard]] std::vector<Listing> filtered(std::string_view query, const Filter& filter,
                                              std::size_t limit, const Listing& after) const;
  [[nodiscard]] db::Value label(const std::optional<std::string>& text) const;

  const Session& session_;
  Side side_;
};

}  // namespace redoubt::store
