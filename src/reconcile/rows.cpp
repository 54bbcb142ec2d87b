#include "reconcile/rows.hpp"

#include <fmt/core.h>

#include <set>

#include "core/json.hpp"
#include "core/text.hpp"
#include "db/query_sql.hpp"
#include "reconcile/fault.hpp"
#include "reconcile/values/canonical.hpp"
#include "reconcile/values/decimal.hpp"
#include "reconcile/values/payload.hpp"
#include "reconcile/values/times.hpp"

namespace redoubt::reconcile {
namespace {

using Type = db::Column::Type;

const std::string start_of_time = "0001-01-01 00:00:00";

db::SqlText followed_by(db::SqlText sql, std::string_view tail) {
  sql.pieces.back() += tail;
  return sql;
}

// Elsewhere these mean a server that has become read-only, and so is away.
bool is_a_write(const db::Error& error) { return error.code == "25006" || error.code == "1792"; }

void run(db::Connection& connection, const db::Statement& statement, const db::Scan& scan,
         const std::string& title) try {
  connection.scan(statement, scan);
} catch (const db::Error& error) {
  if (is_a_write(error)) {
    throw Fault(fmt::format("{} writes, but it runs read-only: {}", title, error.what()));
  }
  if (error.kind == db::Error::Kind::away || error.is_about_encoding()) throw;
  throw Fault(
      fmt::format("{} failed: {}{}", title, error.what(),
                  error.kind == db::Error::Kind::timeout
                      ? "; index its msg_key and its conditions, or raise [reconcile] timeout"
                      : ""));
}

bool is_uuid(std::string_view key) {
  return key.size() == 36 && key.find_first_not_of("0123456789abcdef-") == std::string_view::npos &&
         std::ranges::count(key, '-') == 4 && key[8] == '-' && key[13] == '-' && key[18] == '-' &&
         key[23] == '-';
}

// Leaves out what the column could not hold, since PostgreSQL would refuse the whole list.
db::List keys_for(const Shape& shape, Type type, Keys keys) {
  db::List list;
  for (const std::string& key : keys) {
    const auto whole = text::to_integer(key);
    if (shape.engine == db::Engine::sqlite) {
      if (whole) list.emplace_back(*whole);
      list.emplace_back(key);
    } else if (type == Type::integer && whole) {
      list.emplace_back(*whole);
    } else if (type == Type::integer || type == Type::decimal) {
      const bool fits = type == Type::decimal || shape.engine == db::Engine::mysql;
      if (fits && Decimal::parse(key)) list.push_back(db::Value::number(key));
    } else if (type != Type::uuid || is_uuid(key)) {
      list.emplace_back(key);
    }
  }
  return list;
}

// As far as MariaDB goes. Any offset gives the same instants.
std::chrono::minutes offset_at(const Zone& zone, Timestamp time) {
  const auto offset =
      std::chrono::floor<std::chrono::minutes>(zone.local(time) - time.time_since_epoch());
  return std::clamp<std::chrono::minutes>(offset, -12h, 13h);
}

}  // namespace

void with_storable(Keys keys, const std::function<void(Keys)>& work) try {
  if (!keys.empty()) work(keys);
} catch (const db::Error& error) {
  if (!error.is_about_encoding()) throw;
  if (keys.size() == 1) {
    // Any encoding holds ASCII, so the trouble is the query's own.
    if (text::printable_ascii(keys.front()) == keys.front()) throw;
    return;
  }
  with_storable(keys.first(keys.size() / 2), work);
  with_storable(keys.subspan(keys.size() / 2), work);
}

Rows::Rows(const Site& site, const config::Query& query, std::string source_name, End end)
    : site_(site),
      query_(query),
      source_name_(std::move(source_name)),
      end_(end),
      title_(fmt::format("the {}'s query ({})", end == source ? "source" : "target", query.where)),
      all_rows_(db::without_window(site.config.database.engine, query.sql)),
      primary_(site.connect()) {}

db::Statement Rows::bind(const db::SqlText& sql, const std::string& since,
                         const db::Value& keys) const {
  db::Statement statement{.sql = &sql, .timeout = limits::suspect_time};
  for (const std::string& name : sql.names) {
    statement.values.push_back(name == "key" ? keys
                                             : db::Value(name == "since" ? since : source_name_));
  }
  return statement;
}

Shape Rows::describe() const {
  db::Connection& connection = primary_.connection();
  Shape shape{.query = title_,
              .engine = connection.engine(),
              .is_mariadb = connection.server_version().starts_with("MariaDB"),
              .zone = query_.zone ? query_.zone : site_.config.reconcile.zone};
  if (shape.is_mariadb)
    shape.session_offset = store::Cells(primary_.run("session_offset").rows.at(0)).duration();
  const db::SqlText sql = followed_by(all_rows_, " LIMIT 0");
  try {
    connection.scan(bind(sql, start_of_time, {}), {.columns = [&](std::vector<db::Column> columns) {
                      shape.columns = std::move(columns);
                    }});
  } catch (const db::Error& error) {
    if (error.kind == db::Error::Kind::away && !is_a_write(error)) throw;
    // No row is read, so the whole text can quote none.
    throw Fault(fmt::format("the database refuses {}: {}", title_, text::printable(error.detail)));
  }
  return shape;
}

bool Rows::is_empty() const {
  bool empty = true;
  const db::SqlText sql = followed_by(all_rows_, " LIMIT 1");
  run(primary_.connection(), bind(sql, start_of_time, {}),
      {.columns = [](const std::vector<db::Column>&) {},
       .row = [&](std::span<const db::Cell>) { empty = false; }},
      title_);
  return empty;
}

std::optional<std::string> Rows::lookalike(const Terms& terms, Keys absent) const {
  lookalike_.reset();
  std::ignore = read(terms, absent);
  return lookalike_;
}

db::Scan Rows::checked(const Pairing& pairing) const {
  return {.columns =
              [this, &pairing](const std::vector<db::Column>& columns) {
                const auto& expected = pairing.shapes[end_].columns;
                if (std::ranges::equal(columns, expected, {}, &db::Column::name, &db::Column::name))
                  return;
                throw Fault(
                    fmt::format("the columns of {} changed during the run; run it again", title_));
              },
          .offset = offset_at(pairing.zones[end_], site_.seams.clock.wall())};
}

std::string_view Rows::key_in(const Pairing& pairing, std::span<const db::Cell> cells) const {
  const db::Cell cell = cells[pairing.key[end_]];
  if (!cell)
    throw Fault(fmt::format("{} gives a row whose msg_key is NULL; leave such rows out", title_));
  const bool padded = pairing.shapes[end_].columns[pairing.key[end_]].type == Type::padded;
  const std::string_view key = padded ? without_padding(*cell) : *cell;
  if (!text::is_utf8(key) || key.find('\0') != std::string_view::npos ||
      (key.size() > limits::key_characters &&
       text::count_characters(key) > limits::key_characters)) {
    throw Fault(
        fmt::format("{} gives the msg_key \"{}\", which no message can have; a key is text of up "
                    "to {} characters",
                    title_, text::printable(key, 60), limits::key_characters));
  }
  return key;
}

void Rows::refuse_duplicate(std::string_view key) const {
  throw Fault(fmt::format("{} gives the msg_key \"{}\" twice; make it give one row for each key",
                          title_, text::printable(key)));
}

void Rows::scan(const Terms& terms, Spool& spool, const Wait& wait,
                const std::function<void(std::int64_t)>& tick) const {
  const Pairing& pairing = terms.pairing;
  const Clock& clock = site_.seams.clock;
  const std::int64_t own_rate = site_.config.reconcile.rows_per_second;
  const std::int64_t rate = own_rate > 0 ? own_rate : terms.rows_per_second;
  const std::int64_t stride = rate > 0 ? std::clamp<std::int64_t>(rate / 20, 1, 1024) : 1024;
  const Instant began = clock.steady();
  std::int64_t rows = 0;
  std::string canonical;

  tick(0);
  db::Scan scan = checked(pairing);
  scan.row = [&](std::span<const db::Cell> cells) {
    const std::string_view key = key_in(pairing, cells);
    canonical.assign(key).push_back('\0');
    for (const Rule& rule : pairing.rules)
      append_canonical(canonical, rule, end_, cells[rule.at[end_]]);
    spool.add({.key_hash = digest_of(key, terms.seed),
               .digest = digest_of(canonical, terms.seed),
               .key = key});
    if (++rows % stride != 0) return;
    wait(rate > 0 ? began + (Duration(1s) * rows / rate) - clock.steady() : 0s);
    tick(rows);
  };

  std::string since = start_of_time;
  if (terms.since) {
    scan.offset = offset_at(pairing.zones[end_], *terms.since);
    since = sql_time(terms.since->time_since_epoch() + scan.offset);
    // PostgreSQL heeds the offset where the column has a zone, and drops it elsewhere.
    if (pairing.shapes[end_].engine == db::Engine::postgres) since += db::offset_text(scan.offset);
  }
  db::Statement statement = bind(terms.since ? query_.sql : all_rows_, since, {});
  statement.timeout = site_.config.reconcile.timeout;
  run(site_.connect_for_scan().connection(), statement, scan, title_);
  tick(rows);

  // Even where both sides have the same duplicate, and so the same sums.
  for (std::size_t index = 0; index < Spool::parts; ++index) {
    wait(0s);
    const Spool::Part part = spool.load(index);
    const auto twice = std::ranges::adjacent_find(part.entries(), {}, &Spool::Entry::key);
    if (twice != part.entries().end()) refuse_duplicate(twice->key);
  }
}

Samples Rows::read(const Terms& terms, Keys keys, const Visit& visit) const {
  const Pairing& pairing = terms.pairing;
  const Shape& shape = pairing.shapes[end_];
  const db::Column& column = shape.columns[pairing.key[end_]];
  // The name is msg_key in some letter case, which only PostgreSQL minds.
  const bool quoted = shape.engine == db::Engine::postgres;
  db::SqlText sql =
      followed_by(all_rows_, fmt::format(" WHERE {0}{1}{0} IN (", quoted ? "\"" : "", column.name));
  sql.names.emplace_back("key");
  sql.pieces.emplace_back(")");

  Samples samples;
  with_storable(keys, [&](Keys some) {
    const std::set<std::string_view> wanted(some.begin(), some.end());
    db::Scan scan = checked(pairing);
    scan.row = [&](std::span<const db::Cell> cells) {
      const std::string key(key_in(pairing, cells));
      if (!wanted.contains(key)) {
        lookalike_ = key;
        return;
      }
      const auto [entry, is_new] = samples.try_emplace(key);
      if (!is_new) refuse_duplicate(key);
      for (const Rule& rule : pairing.rules) {
        entry->second.push_back(sample_of(rule, end_, cells[rule.at[end_]], terms.seed));
      }
      if (visit) visit(key, cells);
    };
    run(primary_.connection(), bind(sql, start_of_time, keys_for(shape, column.type, some)), scan,
        title_);
  });
  return samples;
}

std::optional<std::string> Rows::build(const config::Query& payload, const Pairing& pairing,
                                       const std::string& key) const {
  Shape shape = pairing.shapes[source];
  shape.query = payload.where;
  std::optional<std::string> built;
  int rows = 0;
  db::Scan scan = checked(pairing);
  scan.columns = [&](std::vector<db::Column> columns) { shape.columns = std::move(columns); };
  scan.row = [&](std::span<const db::Cell> cells) {
    built.reset();
    if (++rows > 1) return;
    const std::string_view only = cells.size() == 1 ? cells[0].value_or("") : "";
    if (!json::problem(only) && json::View(only).type() == json::Type::object) {
      built = only;
    } else if (json::Writer out; write_row(out.open('{'), Pairing(shape, shape, false), cells)) {
      built = out.close('}').take();
    }
  };
  const db::SqlText sql = followed_by(payload.sql, " LIMIT 2");
  run(primary_.connection(), bind(sql, "", key), scan, payload.where);
  return built;
}

}  // namespace redoubt::reconcile
