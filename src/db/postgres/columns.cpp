#include "db/postgres/columns.hpp"

#include <algorithm>
#include <array>

namespace redoubt::db::postgres {
namespace {

using Type = Column::Type;

struct Known {
  Oid oid;
  Type type;
  const char* name;
};

constexpr auto known = std::to_array<Known>({
    {16, Type::boolean, "boolean"},
    {17, Type::bytes, "bytea"},
    {18, Type::text, "\"char\""},
    {19, Type::text, "name"},
    {20, Type::integer, "bigint"},
    {21, Type::integer, "smallint"},
    {23, Type::integer, "integer"},
    {25, Type::text, "text"},
    {26, Type::integer, "oid"},
    {114, Type::json, "json"},
    {142, Type::text, "xml"},
    {600, Type::other, "point"},
    {650, Type::text, "cidr"},
    {700, Type::float4, "real"},
    {701, Type::float8, "double"},
    {790, Type::other, "money"},
    {829, Type::text, "macaddr"},
    {869, Type::text, "inet"},
    {1007, Type::other, "integer[]"},
    {1009, Type::other, "text[]"},
    {1042, Type::padded, "char"},
    {1043, Type::text, "varchar"},
    {1082, Type::date, "date"},
    {1083, Type::time, "time"},
    {1114, Type::datetime, "timestamp"},
    {1184, Type::instant, "timestamptz"},
    {1186, Type::other, "interval"},
    {1700, Type::decimal, "numeric"},
    {1016, Type::other, "bigint[]"},
    {1015, Type::other, "varchar[]"},
    {1266, Type::other, "timetz"},
    {1560, Type::other, "bit"},
    {2950, Type::uuid, "uuid"},
    {3802, Type::json, "jsonb"},
});

constexpr Oid first_user_type = 16384;

int scale_of(Type type, int modifier) {
  if (type == Type::time || type == Type::datetime || type == Type::instant) {
    return modifier < 0 ? 6 : modifier;
  }
  if (type != Type::decimal || modifier < 4) return -1;
  // Eleven bits with a sign. A negative scale has no digits after the point either.
  const int scale = (modifier - 4) % 2048;
  return scale < 1024 ? scale : 0;
}

}  // namespace

std::vector<Column> columns_of(const PGresult* result) {
  std::vector<Column> columns;
  for (int index = 0; index < PQnfields(result); ++index) {
    const Oid oid = PQftype(result, index);
    Column& column = columns.emplace_back(Column{.name = PQfname(result, index)});
    if (const auto* found = std::ranges::find(known, oid, &Known::oid); found != known.end()) {
      column.type = found->type;
      column.declared = found->name;
      if (column.declared == "bit" && PQfmod(result, index) == 1) column.type = Type::integer;
      column.scale = scale_of(column.type, PQfmod(result, index));
    } else {
      column.type = oid >= first_user_type ? Type::text : Type::other;
      column.declared = std::to_string(oid) + "::regtype";
    }
  }
  return columns;
}

}  // namespace redoubt::db::postgres
