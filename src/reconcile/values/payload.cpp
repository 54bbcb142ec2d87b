#include "reconcile/values/payload.hpp"

#include "core/json.hpp"
#include "core/text.hpp"
#include "reconcile/values/canonical.hpp"
#include "reconcile/values/decimal.hpp"
#include "reconcile/values/times.hpp"

namespace redoubt::reconcile {
namespace {

using Type = db::Column::Type;

std::optional<std::string> number_json(const Pairing& pairing, const Rule& rule,
                                       std::string_view text) {
  // PostgreSQL alone takes no boolean for a number.
  const bool as_boolean = rule.types[target] == Type::boolean ||
                          (rule.types[source] == Type::boolean &&
                           pairing.shapes[target].engine != db::Engine::postgres);
  if (as_boolean && (text == "0" || text == "1")) return text == "1" ? "true" : "false";
  while (text.size() > 1 && text[0] == '0' && text[1] != '.') text.remove_prefix(1);  // ZEROFILL
  if (!Decimal::parse(text) || json::problem(text)) return std::nullopt;
  return std::string(text);
}

std::optional<std::string> moment_json(const Pairing& pairing, const Rule& rule,
                                       std::string_view text) {
  if (is_zero_date(text)) return "null";
  const auto moment = Moment::parse(text);
  const bool to_instant = rule.types[target] == Type::instant;
  if (!moment || (!moment->offset && !to_instant && !rule.from)) return std::nullopt;
  const Timestamp instant = moment->instant_from(pairing.zones[source]);
  if (to_instant && !pairing.shapes[target].is_mariadb) {
    return json::quote(sql_time(instant.time_since_epoch()) + "+00:00");
  }
  // MariaDB takes no offset, and does not name its system's zone.
  if (to_instant && !pairing.zone_fits_session) {
    return json::quote(
        sql_time(instant.time_since_epoch() + pairing.shapes[target].session_offset));
  }
  return json::quote(sql_time(pairing.zones[target].local(instant)));
}

std::string uuid_json(const Rule& rule, std::string_view text) {
  std::string digits = text.size() == 16 ? hex(text) : std::string(without_padding(text));
  std::erase(digits, '-');
  if (rule.types[target] != Type::bytes && digits.size() == 32) {
    for (const std::size_t place : {20U, 16U, 12U, 8U}) digits.insert(place, 1, '-');
  }
  return json::quote(digits);
}

// Nothing for a value that goes as its text.
std::optional<std::string> special_json(const Pairing& pairing, const Rule& rule,
                                        std::string_view text) {
  switch (rule.kind) {
    case Rule::Kind::number:
      return number_json(pairing, rule, text);
    case Rule::Kind::moment:
      return moment_json(pairing, rule, text);
    case Rule::Kind::uuid:
      return uuid_json(rule, text);
    case Rule::Kind::bytes:
      if (rule.types[target] != Type::bytes) return std::nullopt;
      return json::quote(hex(text));
    case Rule::Kind::json:
      // A handler would bind a nested string without its quotes, and a nested null as NULL.
      if (json::problem(text, limits::json_depth - 1) ||
          json::View(text).type() < json::Type::array) {
        return std::nullopt;
      }
      return std::string(json::View(text).raw());
    default:
      return std::nullopt;
  }
}

}  // namespace

bool write_row(json::Writer& out, const Pairing& pairing, std::span<const db::Cell> cells) {
  for (const Rule& rule : pairing.rules) {
    const db::Cell cell = cells[rule.at[source]];
    out.name(rule.name);
    if (const auto json = cell ? special_json(pairing, rule, *cell) : "null") {
      out.raw(*json);
    } else if (text::is_utf8(*cell)) {
      out.value(rule.types[source] == Type::padded ? without_padding(*cell) : *cell);
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace redoubt::reconcile
