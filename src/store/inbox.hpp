#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/inbox_row.hpp"
#include "store/marks.hpp"
#include "store/session.hpp"

namespace redoubt::store {

// Where one key of one topic stands, for a repair to tell whether anything has happened to it.
struct Fence {
  std::int64_t applied = 0;  // the sum of its applied messages' weights
  std::int64_t calls = 0;    // messages on their way to an `http` handler
};
using Fences = std::map<std::pair<std::string, std::string>, Fence>;  // by topic and key

// By the id, so that one message purged and another applied do not cancel.
inline std::int64_t fence_weight(const MessageId& id) { return (id.row % 1000000007) + 1; }

// What the inbox knows of some of one source's messages.
struct Snapshot {
  std::map<MessageId, InboxRow> rows;
  std::map<std::string, std::int64_t, std::less<>> purged;  // by topic: a created_at
  TopicNames paused;
  Fences fences;

  // Below what was purged, all has settled and nothing is remembered.
  [[nodiscard]] bool is_forgotten(const std::string& topic, const MessageId& id) const;
  [[nodiscard]] bool has_settled(const std::string& topic, const MessageId& id) const;
};

// redoubt_inbox and redoubt_floors.
class Inbox {
 public:
  explicit Inbox(const Session& session) : session_(session) {}

  [[nodiscard]] Snapshot look(const std::string& source, std::span<const MessageId> ids) const;

  // For the same topics and keys as `wanted`.
  [[nodiscard]] Fences fences(const std::string& source, Fences wanted) const;

  struct Written {
    bool raced = false;  // another transaction got to a row first: roll back and look again
    bool woke = false;
    db::Outcome effects;
  };
  // Inside a transaction: writes the rows, wakes what was parked behind those that settle, and
  // then runs the handlers' statements, all in one send. The rows come first, so that a second
  // copy waits on their keys rather than running its handler.
  [[nodiscard]] Written write(std::span<const InboxWrite> writes, Script effects) const;

  // Each gives a batch, bounded in rows and bytes.
  [[nodiscard]] std::vector<Kept> due() const;  // with what is parked close behind
  [[nodiscard]] std::vector<Kept> oldest(InboxStatus status, const std::string& handler,
                                         std::size_t limit) const;
  [[nodiscard]] std::vector<Kept> to_probe(InboxStatus status, const std::string& handler) const;
  [[nodiscard]] std::vector<Kept> owed_records() const;
  // Those with rows in a status that has no due time, unless their topic is paused.
  [[nodiscard]] std::vector<std::string> handlers_with(InboxStatus status) const;

  // Marks rows CALLING for `term`, and returns those that nobody else had changed.
  [[nodiscard]] std::vector<Kept> claim(std::vector<Kept> rows, Duration term) const;
  void renew(std::span<const Message* const> calls, Duration term) const;
  // Makes due what is parked behind these rows.
  void wake(const std::string& source, std::span<const MessageId> settled) const;
  // The same for each settled row that a page of links names, from `first` on. Returns where the
  // next page begins, if there is one.
  [[nodiscard]] std::optional<std::int64_t> wake_missed(std::int64_t first) const;
  // Gives back the attempt that each of these last spent.
  void refund(std::span<const MessageId> ids) const;
  // An operator's. Returns how many changed.
  std::int64_t retry(std::span<const Cursor> rows) const;

  void save_floors(const std::string& source,
                   const std::map<std::string, std::int64_t>& floors) const;

 private:
  struct Ref {
    MessageId id;
    std::string source;
    std::size_t bytes = 0;
    std::int64_t after = 0;
  };

  [[nodiscard]] std::vector<Ref> refs(std::string_view query, Args args) const;
  [[nodiscard]] std::vector<Kept> load(const std::vector<Ref>& refs) const;
  void add_row(Script& script, const InboxWrite& write) const;
  // To an empty script. Returns how many rows each statement must match.
  std::vector<std::int64_t> add_rows(Script& script, std::span<const InboxWrite> writes) const;

  const Session& session_;
};

// Runs the one statement that `claim` adds for each row, and returns the rows that it matched.
std::vector<Kept> claim_each(const Session& session, std::vector<Kept> rows,
                             const std::function<void(Script&, Kept&)>& claim);

}  // namespace redoubt::store
