#include "store/search.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace redoubt::store {
namespace {

constexpr std::int64_t top_errors = 3;
constexpr std::int64_t shown_followers = 10;

db::Value time_value(const std::optional<Timestamp>& time) {
  return time ? redoubt::micros(*time) : db::Value();
}

std::vector<Listing> read_listings(db::Result& result) {
  std::vector<Listing> listings;
  for (db::Row& row : result.rows) {
    Cells cells(row);
    listings.push_back({.id = {.row = cells.integer(), .created = cells.integer()},
                        .source = cells.maybe_text(),
                        .topic = cells.text(),
                        .key = cells.maybe_text(),
                        .type = cells.maybe_text(),
                        .destination = cells.maybe_text(),
                        .status = cells.text(),
                        .attempts = cells.integer(),
                        .generation = cells.integer(),
                        .discard = cells.flag(),
                        .updated_at = from_micros(cells.integer()),
                        .next_attempt_at = cells.maybe_time(),
                        .last_error = cells.maybe_text(),
                        .place = cells.maybe_text(),
                        .since_sent = cells.maybe_duration()});
  }
  return listings;
}

std::map<std::string, std::int64_t> read_counts(db::Result& result) {
  std::map<std::string, std::int64_t> counts;
  for (db::Row& row : result.rows) {
    Cells cells(row);
    std::int64_t& number = counts[cells.text()];
    number = cells.integer();
  }
  return counts;
}

}  // namespace

// Unpinned: these may have to read a whole table.
std::vector<db::Result> Search::run(std::string_view query, Args args) const {
  Script script;
  session_.add(script, (side_ == Side::outbox ? "outbox_" : "inbox_") + std::string(query), args);
  return session_.connection().run(script);
}

db::Value Search::label(const std::optional<std::string>& text) const {
  return side_ == Side::inbox ? session_.verbatim(text) : text;
}

std::map<std::string, Tally> Search::tallies() const {
  std::map<std::string, Tally> topics;
  std::vector<db::Result> counts = run("counts", {});
  for (db::Row& row : counts.front().rows) {
    Cells cells(row);
    Tally& tally = topics[cells.text()];
    std::int64_t& rows = tally.counts[cells.text()];
    rows = cells.integer();
    tally.oldest = std::max(tally.oldest, cells.maybe_duration());
  }
  for (auto& [topic, tally] : topics) {
    if (!tally.oldest) continue;
    std::vector<db::Result> errors = run("errors", {{"topic", topic}, {"limit", top_errors}});
    for (db::Row& row : errors.front().rows) {
      Cells cells(row);
      std::string error = cells.text();
      tally.errors.emplace_back(std::move(error), cells.integer());
    }
    std::vector<db::Result> places = run("places", {{"topic", topic}});
    tally.places = read_counts(places.front());
  }
  if (side_ == Side::outbox) return topics;
  std::vector<db::Result> rejects = run("set_aside", {});
  for (const auto& [topic, records] : read_counts(rejects.front()))
    topics[topic].set_aside = records;
  return topics;
}

std::vector<Listing> Search::by_row(std::int64_t row) const {
  return read_listings(run("by_id", {{"ids", row}}).front());
}

std::vector<Listing> Search::filtered(std::string_view query, const Filter& filter,
                                      std::size_t limit, const Listing& after) const {
  return read_listings(run(query, {{"topic", filter.topic},
                                   {"key", label(filter.key)},
                                   {"type", label(filter.type)},
                                   {"status", filter.status},
                                   {"part", filter.error},
                                   {"since", time_value(filter.since)},
                                   {"until", time_value(filter.until)},
                                   {"row", after.id.row},
                                   {"created", after.id.created},
                                   {"source", after.source.value_or("")},
                                   {"limit", count(limit)}})
                           .front());
}

std::vector<Listing> Search::latest(const Filter& filter, std::size_t limit) const {
  return filtered("latest", filter, limit, {});
}

std::vector<Listing> Search::page(const Filter& filter, const std::optional<Listing>& after) const {
  const bool confirmed = side_ == Side::outbox && filter.status == "CONFIRMED";
  return filtered(confirmed ? "confirmed" : "page", filter, limits::chore_rows,
                  after.value_or(Listing{.id = {.row = -1}}));
}

Story Search::story(const Listing& listing) const {
  std::vector<db::Result> results = run("story", {{"row", listing.id.row},
                                                  {"created", listing.id.created},
                                                  {"source", listing.source},
                                                  {"topic", listing.topic},
                                                  {"key", label(listing.key)},
                                                  {"limit", shown_followers}});
  Story story;
  for (db::Row& row : results.at(0).rows) {
    Cells cells(row);
    story.payload = cells.maybe_text();
    story.headers = cells.maybe_text();
  }
  for (db::Row& row : results.at(1).rows) story.waits_for = Cells(row).maybe_integer();
  for (db::Row& row : results.at(2).rows) story.behind = Cells(row).integer();
  for (db::Row& row : results.at(3).rows) story.first_behind.push_back(Cells(row).integer());
  return story;
}

}  // namespace redoubt::store
