#include "store/purge.hpp"

#include <map>

#include "store/outbox.hpp"

namespace redoubt::store {
namespace {

struct Topic {
  std::int64_t floor = 0;
  std::int64_t mark = 0;
  db::List rows;
};

}  // namespace

Stride purge_inbox(const Session& session, Duration age, MessageId& after, bool dry_run) {
  std::map<std::pair<std::string, std::string>, Topic> topics;  // by source and topic
  std::int64_t highest = 0;
  for (db::Row& row : session.run("floors_all").rows) {
    Cells cells(row);
    Topic& topic = topics[{cells.text(), cells.text()}];
    topic.floor = cells.integer();
    highest = std::max(highest, topic.floor);
  }
  const std::int64_t before = std::min(highest, redoubt::micros(Outbox(session).now() - age));
  db::Result page = session.run("inbox_candidates", {{"created", after.created},
                                                     {"row", after.row},
                                                     {"before", before},
                                                     {"ago", -age.count()},
                                                     {"limit", count(limits::chore_rows)}});
  for (db::Row& row : page.rows) {
    Cells cells(row);
    after = {.row = cells.integer(), .created = cells.integer()};
    Topic& topic = topics[{cells.text(), cells.text()}];
    if (!cells.flag() || after.created >= topic.floor) continue;
    topic.rows.emplace_back(after.row);
    topic.mark = after.created + 1;
  }

  Stride stride{.more = page.rows.size() == limits::chore_rows};
  for (auto& [name, topic] : topics) {
    if (dry_run || topic.rows.empty()) {
      stride.rows += std::ssize(topic.rows);
      continue;
    }
    const Args args{{"source", name.first},
                    {"topic", name.second},
                    {"mark", topic.mark},
                    {"rows", std::move(topic.rows)}};
    // The mark commits first, so that whoever misses a row finds it below the mark.
    session.run("floors_raise_purged", args);
    stride.rows += session.run("inbox_purge", args).matched;
  }
  return stride;
}

bool purge_rejects(const Session& session, Duration age) {
  Script script;
  for (db::Row& row :
       session.run("rejects_expired", {{"ago", -age.count()}, {"limit", count(limits::chore_rows)}})
           .rows) {
    Cells cells(row);
    session.add(script, "rejects_delete",
                {{"kafka_topic", cells.text()},
                 {"partition", cells.integer()},
                 {"offset", cells.integer()},
                 {"time", cells.integer()}});
  }
  if (script.empty()) return false;
  const std::size_t writes = script.size();
  session.write(std::move(script), writes);
  return true;
}

}  // namespace redoubt::store
