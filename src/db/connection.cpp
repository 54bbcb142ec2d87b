#include "db/connection.hpp"

#include "db/drivers.hpp"

namespace redoubt::db {

std::vector<Result> Connection::run(std::span<const Statement> statements) {
  Outcome outcome = try_run(statements, {});
  if (outcome.error) throw std::move(*outcome.error);
  return std::move(outcome.results);
}

Result Connection::run(const Statement& statement) {
  return std::move(run(std::span(&statement, 1)).front());
}

std::unique_ptr<Connection> open(const Address& address, const Clock& clock) {
  if (address.engine == Engine::postgres) return postgres::open(address);
  if (address.engine == Engine::mysql) return mysql::open(address);
  return sqlite::open(address, clock);
}

}  // namespace redoubt::db
