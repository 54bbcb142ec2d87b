#include <future>

#include "engine_fixture.hpp"

namespace redoubt::db {
namespace {

using EngineTransaction = EngineFixture;

TEST_F(EngineTransaction, ShowsItsWritesOnlyOnceCommitted) {
  for (const bool calls_procedures : {false, true}) {
    run("DELETE FROM things");
    {
      const Transaction abandoned(*db, {.calls_procedures = calls_procedures});
      db->run(insert(1));
    }
    Transaction transaction(*db, {.calls_procedures = calls_procedures});
    db->run(insert(2));
    EXPECT_EQ(committed_rows(), "0");
    transaction.commit();
    EXPECT_EQ(committed_rows(), "1");
  }
}

TEST_F(EngineTransaction, MayBeEmpty) {
  Transaction(*db).commit();
  db->run(insert(1));
  EXPECT_EQ(committed_rows(), "1");
}

TEST_F(EngineTransaction, ReadsWhatOthersHaveCommitted) {
  if (address.engine == Engine::sqlite) return;  // it has one writer at a time
  const Transaction transaction(*db);
  EXPECT_EQ(cell("SELECT COUNT(*) FROM things"), "0");
  other->run(insert(1));
  EXPECT_EQ(cell("SELECT COUNT(*) FROM things"), "1");
}

TEST_F(EngineTransaction, GoesOnAfterARollbackToASavepoint) {
  Transaction transaction(*db);
  EXPECT_TRUE(attempt({insert(1), statement("SAVEPOINT s"), insert(1)}).error);
  EXPECT_FALSE(attempt({statement("ROLLBACK TO SAVEPOINT s"), insert(2)}).error);
  transaction.commit();
  EXPECT_EQ(committed_rows(), "2");
}

TEST_F(EngineTransaction, OnceEndedByTheServerTakesNoMoreWork) {
  db->begin({});
  db->run(insert(1));
  EXPECT_TRUE(attempt({statement(pick("INSERT OR ROLLBACK INTO things (id) VALUES (1)",
                                      "SELECT pg_terminate_backend(pg_backend_pid())",
                                      "KILL CONNECTION_ID()"))})
                  .error);
  EXPECT_TRUE(attempt({insert(2)}).error);
  EXPECT_THROW(db->commit(), Error);
  EXPECT_EQ(cell("SELECT COUNT(*) FROM things"), "0");
}

TEST_F(EngineTransaction, ACommitThatRollsBackIsAnError) {
  if (address.engine != Engine::postgres) return;
  db->begin({});
  EXPECT_TRUE(attempt({insert(1), insert(1)}).error);
  EXPECT_THROW(db->commit(), Error);
}

TEST_F(EngineTransaction, ADeferredConstraintFailsTheCommit) {
  if (address.engine == Engine::mysql) return;  // it has none
  run("ALTER TABLE things ADD parent BIGINT REFERENCES things (id) DEFERRABLE INITIALLY DEFERRED");
  const Statement orphan = statement("INSERT INTO things (id, parent) VALUES (1, 2)");
  const Outcome alone = attempt({orphan});
  EXPECT_TRUE(alone.error);
  EXPECT_TRUE(alone.results.empty());

  db->begin({});
  db->run(orphan);
  EXPECT_THROW(db->commit(), Error);
  EXPECT_EQ(cell("SELECT COUNT(*) FROM things"), "0");
}

TEST_F(EngineTransaction, ADeadlockIsContentionForOneSide) {
  if (address.engine == Engine::sqlite) return;
  const Statement first = statement("UPDATE things SET note = 'x' WHERE id = 1");
  const Statement second = statement("UPDATE things SET note = 'x' WHERE id = 2");
  run("INSERT INTO things (id) VALUES (1), (2)");
  db->begin({});
  other->begin({});
  db->run(first);
  other->run(second);
  const auto cross = [](Connection& connection, const Statement& wanted) {
    const Outcome outcome = connection.try_run({&wanted, 1}, {});
    connection.rollback();
    return outcome.error && outcome.error->kind == Error::Kind::contention;
  };
  auto other_lost = std::async(std::launch::async, [&] { return cross(*other, first); });
  const bool lost = cross(*db, second);
  EXPECT_NE(lost, other_lost.get());
}

TEST_F(EngineTransaction, ASlowStatementTimesOutAndTheConnectionLivesOn) {
  const char* endless =
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT COUNT(*) FROM n";
  const std::string slow = pick(endless, "SELECT length(pg_sleep(20)::text)", "SELECT SLEEP(20)");
  for (const std::string& sql : {slow, "INSERT INTO things (id) " + slow}) {
    const Instant start = clock.steady();
    db->begin({});
    const Outcome outcome = attempt({insert(1), insert(2), statement(sql, {}, 200ms), insert(3)});
    db->rollback();
    ASSERT_TRUE(outcome.error) << sql;
    EXPECT_EQ(outcome.error->kind, Error::Kind::timeout) << outcome.error->what();
    EXPECT_EQ(outcome.results.size(), 2);
    EXPECT_LT(clock.steady() - start, 10s);
    EXPECT_EQ(cell("SELECT COUNT(*) FROM things"), "0");
  }
}

TEST_F(EngineTransaction, EachStatementOfABatchHasItsOwnTime) {
  if (address.engine == Engine::sqlite) return;
  const Statement nap = statement(pick("", "SELECT pg_sleep(0.1)", "DO SLEEP(0.1)"), {}, 1s);
  EXPECT_EQ(db->run(std::vector(22, nap)).size(), 22);
}

TEST_F(EngineTransaction, AWaitForALockTimesOut) {
  db->run(insert(1));
  const Transaction holder(*other);
  other->run(statement("UPDATE things SET note = 'held'"));
  EXPECT_EQ(failure_of(statement("UPDATE things SET note = 'mine'", {}, 200ms)).kind,
            Error::Kind::timeout);
}

TEST_F(EngineTransaction, AProcedureCannotCommitIt) {
  if (address.engine == Engine::sqlite) return;
  const SqlText create{
      .pieces = {pick("", "CREATE PROCEDURE commits() LANGUAGE plpgsql AS 'BEGIN COMMIT; END'",
                      "CREATE PROCEDURE commits() BEGIN SELECT 1; COMMIT; END")}};
  db->run({.sql = &create});
  db->begin({.calls_procedures = true});
  const Outcome outcome = attempt({insert(1), statement("CALL commits()")});
  db->rollback();
  run("DROP PROCEDURE commits");
  ASSERT_TRUE(outcome.error);
  EXPECT_EQ(outcome.error->kind, Error::Kind::rejected);
  EXPECT_EQ(outcome.results.size(), 1);
  EXPECT_EQ(committed_rows(), "0");
}

TEST_F(EngineTransaction, AProcedureWithManyAnswersHasOneResult) {
  if (address.engine != Engine::mysql) return;
  const SqlText create{.pieces = {"CREATE PROCEDURE talks() BEGIN SELECT 1; SELECT 2; END"}};
  db->run({.sql = &create});
  const Outcome outcome = attempt({statement("CALL talks()"), statement("SELECT 3")});
  run("DROP PROCEDURE talks");
  ASSERT_EQ(outcome.results.size(), 2);
  EXPECT_EQ(outcome.results[1].rows, std::vector<Row>{{"3"}});
}

}  // namespace
}  // namespace redoubt::db
