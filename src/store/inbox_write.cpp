#include <algorithm>
#include <iterator>

#include "store/inbox.hpp"

namespace redoubt::store {
namespace {

// The usual case, and the only one that must be fast.
bool is_applied_at_once(const InboxWrite& write) {
  return write.is_new && write.row->status == InboxStatus::applied && !write.row->last_error;
}

// Since the inbox was read, another instance may have applied a message and purged it again.
void add_mark_checks(const Session& session, Script& script, std::span<const InboxWrite> writes) {
  std::map<std::string_view, std::int64_t> oldest;  // by topic
  for (const InboxWrite& write : writes) {
    if (!write.is_new) continue;
    std::int64_t& created =
        oldest.try_emplace(write.row->topic, write.row->id.created).first->second;
    created = std::min(created, write.row->id.created);
  }
  for (const auto& [topic, created] : oldest) {
    session.add(script, "floors_passed",
                {{"source", writes.front().row->source}, {"topic", topic}, {"created", created}});
  }
}

db::List row_ids(std::span<const MessageId> ids) {
  db::List rows;
  for (const MessageId& id : ids) rows.emplace_back(id.row);
  return rows;
}

}  // namespace

void Inbox::add_row(Script& script, const InboxWrite& write) const {
  using db::Value;
  const InboxRow& row = *write.row;
  const Message none;
  const Message& copy = write.copy != nullptr ? *write.copy : none;
  const auto body = [&](std::string_view text) {
    return text.empty() ? Value() : session_.verbatim(text);
  };
  const Args args{{"row", row.id.row},
                  {"created", row.id.created},
                  {"source", row.source},
                  {"topic", row.topic},
                  {"key", session_.verbatim(copy.key)},
                  {"type", session_.verbatim(copy.type)},
                  {"headers", body(copy.headers)},
                  {"payload", body(copy.payload)},
                  {"status", inbox_status_names.of(row.status)},
                  {"generation", row.generation},
                  {"attempts", row.attempts},
                  {"unspent", row.unspent},
                  {"version", row.version},
                  {"handler", is_settled(row.status) ? Value() : Value(row.handler)},
                  {"after_row", row.after ? Value(row.after->row) : Value()},
                  {"after_micros", row.after ? Value(row.after->created) : Value()},
                  {"wait", micros(row.wait)},
                  {"error", session_.storable(row.last_error)},
                  {"place", row.place.empty() ? Value() : Value(row.place)},
                  {"partition", row.origin ? Value(row.origin->partition) : Value()},
                  {"offset", row.origin ? Value(row.origin->offset) : Value()},
                  {"tried", Value::boolean(write.tried)}};
  if (!write.is_new && write.copy != nullptr) session_.add(script, "inbox_replace_body", args);
  session_.add(script, write.is_new ? "inbox_insert" : "inbox_update", args);
}

Inbox::Written Inbox::write(std::span<const InboxWrite> writes, Script effects) const {
  if (writes.empty()) return {};
  Script script;  // still pinned by look()
  db::List applied;
  db::List settled;
  for (const InboxWrite& write : writes) {
    const InboxRow& row = *write.row;
    if (is_settled(row.status)) settled.emplace_back(row.id.row);
    if (!is_applied_at_once(write)) {
      add_row(script, write);
      continue;
    }
    applied.emplace_back(db::List{
        row.id.row, row.id.created, row.source, row.topic, session_.verbatim(write.copy->key),
        session_.verbatim(write.copy->type), inbox_status_names.of(row.status), row.generation});
  }
  if (!applied.empty()) {
    session_.add(script, "inbox_insert_applied", {{"rows", std::move(applied)}});
  }
  const std::size_t row_statements = script.size();
  const bool wakes = !settled.empty();
  if (wakes) {
    session_.add(script, "inbox_wake",
                 {{"rows", std::move(settled)}, {"source", writes.front().row->source}});
  }
  for (const InboxWrite& write : writes) {
    if (!write.owes_record) continue;
    const InboxRow& row = *write.row;
    session_.add(script, "notices_add",
                 {{"row", row.id.row},
                  {"created", row.id.created},
                  {"source", row.source},
                  {"version", write.is_new ? 0 : row.version + 1}});
  }
  const std::size_t first_mark = script.size();
  add_mark_checks(session_, script, writes);
  const std::size_t marks = script.size() - first_mark;
  session_.add(script, "unpin_plans");
  const std::size_t own_statements = script.size();
  std::ranges::move(effects, std::back_inserter(script));

  db::Outcome outcome = session_.connection().try_run(script, {.keep_rows = false});
  auto& results = outcome.results;
  const auto rows = std::span(results).first(std::min(row_statements, results.size()));
  if (std::ranges::any_of(rows, [](const db::Result& result) { return result.matched == 0; })) {
    return {.raced = true};
  }
  if (outcome.error && results.size() < own_statements) {
    if (outcome.error->kind == db::Error::Kind::duplicate) return {.raced = true};
    throw db::Error(*outcome.error);
  }
  if (std::ranges::count(std::span(results).subspan(first_mark, marks), 1, &db::Result::matched) >
      0)
    return {.raced = true};
  const bool woke = wakes && results[row_statements].matched > 0;
  results.erase(results.begin(), results.begin() + static_cast<std::ptrdiff_t>(own_statements));
  return {.woke = woke, .effects = std::move(outcome)};
}

std::vector<Kept> claim_each(const Session& session, std::vector<Kept> rows,
                             const std::function<void(Script&, Kept&)>& claim) {
  std::vector<Kept> claimed;
  if (rows.empty()) return claimed;
  Script script = session.pinned();
  const std::size_t preamble = script.size();
  for (Kept& kept : rows) claim(script, kept);
  db::Transaction transaction(session.connection());
  const std::vector<db::Result> results = session.connection().run(script);
  transaction.commit();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (results[preamble + i].matched > 0) claimed.push_back(std::move(rows[i]));
  }
  return claimed;
}

std::vector<Kept> Inbox::claim(std::vector<Kept> rows, Duration term) const {
  return claim_each(session_, std::move(rows), [&](Script& script, Kept& kept) {
    kept.row.status = InboxStatus::calling;
    kept.row.wait = term;
    add_row(script, {.row = &kept.row});
  });
}

void Inbox::renew(std::span<const Message* const> calls, Duration term) const {
  Script script = session_.pinned();
  for (const Message* call : calls) {
    session_.add(script, "inbox_renew",
                 {{"row", call->id.row},
                  {"created", call->id.created},
                  {"source", call->source},
                  {"wait", term.count()}});
  }
  session_.write(std::move(script), calls.size());
}

void Inbox::wake(const std::string& source, std::span<const MessageId> settled) const {
  if (settled.empty()) return;
  session_.run("inbox_wake", {{"rows", row_ids(settled)}, {"source", source}});
}

void Inbox::refund(std::span<const MessageId> ids) const {
  for (const MessageId& id : ids) {
    session_.run("inbox_refund", {{"row", id.row}, {"created", id.created}});
  }
}

std::int64_t Inbox::retry(std::span<const Cursor> rows) const {
  Script script = session_.pinned();
  const std::size_t preamble = script.size();
  for (const Cursor& row : rows) {
    session_.add(script, "inbox_retry",
                 {{"row", row.id.row}, {"created", row.id.created}, {"source", row.source}});
  }
  db::Transaction transaction(session_.connection());
  const std::vector<db::Result> results = session_.connection().run(script);
  transaction.commit();
  return std::ranges::count(std::span(results).subspan(preamble), 1, &db::Result::matched);
}

void Inbox::save_floors(const std::string& source,
                        const std::map<std::string, std::int64_t>& floors) const {
  if (floors.empty()) return;
  Script script;
  for (const auto& [topic, floor] : floors) {
    session_.add(script, "floors_save", {{"source", source}, {"topic", topic}, {"floor", floor}});
  }
  session_.write(std::move(script), floors.size());
}

}  // namespace redoubt::store
