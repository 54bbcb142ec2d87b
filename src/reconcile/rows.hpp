#pragma once

#include <map>

#include "reconcile/site.hpp"
#include "reconcile/spool.hpp"
#include "reconcile/values/pairing.hpp"

namespace redoubt::reconcile {

using Keys = std::span<const std::string>;
using Samples = std::map<std::string, std::vector<std::string>>;  // by key, one for each rule

// What both sides agree on for one topic in one run.
struct Terms {
  Pairing pairing;
  std::uint64_t seed = 0;
  std::optional<Timestamp> since;
  std::int64_t rows_per_second = 0;
};

// One side's rows, through its query. Throws Fault, or db::Error if the database is away.
class Rows {
 public:
  Rows(const Site& site, const config::Query& query, std::string source_name, End end);

  [[nodiscard]] Shape describe() const;

  // `tick` is told the rows so far, many times a second.
  void scan(const Terms& terms, Spool& spool, const Wait& wait,
            const std::function<void(std::int64_t)>& tick) const;

  // From the primary, and outside the window. `visit` sees each row whole.
  using Visit = std::function<void(const std::string& key, std::span<const db::Cell>)>;
  [[nodiscard]] Samples read(const Terms& terms, Keys keys, const Visit& visit = {}) const;

  // A key that the database takes for one of these, though its bytes differ.
  [[nodiscard]] std::optional<std::string> lookalike(const Terms& terms, Keys absent) const;
  [[nodiscard]] bool is_empty() const;

  // A `payload` query's result as a JSON object, or nothing if it gives no single row.
  [[nodiscard]] std::optional<std::string> build(const config::Query& payload,
                                                 const Pairing& pairing,
                                                 const std::string& key) const;

 private:
  [[nodiscard]] db::Statement bind(const db::SqlText& sql, const std::string& since,
                                   const db::Value& keys) const;
  [[nodiscard]] db::Scan checked(const Pairing& pairing) const;
  [[nodiscard]] std::string_view key_in(const Pairing& pairing,
                                        std::span<const db::Cell> cells) const;
  [[noreturn]] void refuse_duplicate(std::string_view key) const;

  const Site& site_;
  const config::Query& query_;
  std::string source_name_;
  End end_;
  std::string title_;
  db::SqlText all_rows_;
  store::Session primary_;
  mutable std::optional<std::string> lookalike_;  // the last that read() passed over
};

// Runs `work` on the keys, less any that the database's encoding cannot hold, and so cannot have.
void with_storable(Keys keys, const std::function<void(Keys)>& work);

}  // namespace redoubt::reconcile
