#include <gtest/gtest.h>

#include <future>

#include "db/connection.hpp"
#include "test_database.hpp"

namespace redoubt::db {
namespace {

class StoppedClock final : public Clock {
 public:
  [[nodiscard]] Instant steady() const override { return {}; }
  [[nodiscard]] Timestamp wall() const override { return from_micros(1234567); }
};

std::string ask(const testing::ScratchFolder& folder, const std::string& question) {
  const StoppedClock clock;
  const SqlText sql{.pieces = {question}};
  const auto connection = open(parse_address("sqlite:" + folder.path() + "/a.db"), clock);
  return connection->run({.sql = &sql}).rows.at(0).at(0).value_or("NULL");
}

TEST(Sqlite, TellsTheTimeByTheGivenClock) { EXPECT_EQ(ask({}, "SELECT redoubt_now()"), "1234567"); }

TEST(Sqlite, SyncsEveryCommit) { EXPECT_EQ(ask({}, "PRAGMA synchronous"), "2"); }

TEST(Sqlite, RacingOpenersAllGetWalMode) {
  for (int round = 0; round < 10; ++round) {
    const testing::ScratchFolder folder;
    std::vector<std::future<std::string>> openers(8);
    for (auto& opener : openers) {
      opener = std::async(std::launch::async, [&] { return ask(folder, "PRAGMA journal_mode"); });
    }
    for (auto& opener : openers) EXPECT_EQ(opener.get(), "wal");
  }
}

}  // namespace
}  // namespace redoubt::db
