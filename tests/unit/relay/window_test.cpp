#include "relay/window.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "core/random.hpp"

namespace redoubt::relay {
namespace {

store::OutboxRow row(std::int64_t id, std::string key, std::size_t bytes = 10) {
  return {.message = {.id = {.row = id}, .key = std::move(key)}, .payload_bytes = bytes};
}

std::set<std::string> chains_in(const std::vector<Window::Rows>& requests) {
  std::set<std::string> chains;
  for (const auto& request : requests) {
    for (const auto& one : request) chains.insert(one.message.chain());
  }
  return chains;
}

TEST(Window, AKeyLeavesInOrderAndInOneRequestAtATime) {
  Random random(3);
  Window window(true);
  std::vector<Window::Rows> flying;
  std::map<std::string, std::int64_t> finished;
  std::int64_t added = 0;
  std::int64_t done = 0;
  while (added < 3000 || window.rows() > 0) {
    if (added < 3000) window.add(row(++added, std::to_string(random.next() % 7)));
    if (window.has_ready() && random.next() % 3 == 0) {
      Window::Rows taken = window.take(1 + (random.next() % 9), 1000);
      const std::set<std::string> busy = chains_in(flying);
      for (const auto& one : taken) ASSERT_FALSE(busy.contains(one.message.chain()));
      flying.push_back(std::move(taken));
    }
    if (flying.empty() || random.next() % 3 != 0) continue;
    std::swap(flying[random.next() % flying.size()], flying.back());
    if (random.next() % 4 == 0) {
      window.put_back(flying.back());
    } else {
      for (const auto& one : flying.back()) {
        ASSERT_LT(std::exchange(finished[one.message.chain()], one.message.id.row),
                  one.message.id.row);
        ++done;
      }
      window.finish(flying.back());
    }
    flying.pop_back();
  }
  EXPECT_EQ(done, added);
  EXPECT_EQ(window.bytes(), 0);
}

TEST(Window, ARequestIsBoundedByBytesYetAlwaysHasARow) {
  Window window(true);
  window.add(row(1, "a", 500));
  window.add(row(2, "b", 60));
  window.add(row(3, "c", 60));
  EXPECT_EQ(window.take(10, 100).size(), 1);
  EXPECT_EQ(window.take(10, 120).size(), 2);
}

TEST(Window, EvictingSparesWhatIsUnderWay) {
  Window window(true);
  for (const std::int64_t id : {1, 2, 3}) window.add(row(id, "a"));
  const Window::Rows taken = window.take(1, 100);
  EXPECT_EQ(window.evict_chain(taken[0].message), 2);
  EXPECT_EQ(window.evict_all(), std::nullopt);
  EXPECT_TRUE(window.contains(1));
  window.finish(taken);
  EXPECT_FALSE(window.has_ready());
}

TEST(Window, WithoutOrderAKeyHoldsNothingBack) {
  Window window(false);
  for (const std::int64_t id : {1, 2}) window.add(row(id, "a"));
  window.take(1, 100);
  EXPECT_TRUE(window.has_ready());
}

}  // namespace
}  // namespace redoubt::relay
