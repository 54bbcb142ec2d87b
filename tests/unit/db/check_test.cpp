#include "engine_fixture.hpp"

namespace redoubt::db {
namespace {

using EngineCheck = EngineFixture;

TEST_F(EngineCheck, AcceptsASoundStatementWithoutRunningIt) {
  EXPECT_EQ(refusal("INSERT INTO things (id, note) VALUES (:payload.id, :key)"), "");
  EXPECT_EQ(refusal("INSERT INTO things (id) VALUES (1)"), "");
  EXPECT_EQ(committed_rows(), "0");
}

TEST_F(EngineCheck, NamesWhatIsWrong) {
  EXPECT_PRED2(mentions, refusal("DELETE FROM no_things WHERE id = :id"), "no_things");
  EXPECT_PRED2(mentions, refusal("UPDATE things SET colour = :key"), "colour");
  EXPECT_PRED2(mentions, refusal("UPDATE things SET note = :key WHERE WHERE"), "WHERE");
}

TEST_F(EngineCheck, RefusesTheEnginesOwnPlaceholders) {
  const std::string sql = "UPDATE things SET note = :key WHERE note = ";
  EXPECT_PRED2(mentions, refusal(sql + pick("?1", "$1", "?")), "nothing binds");
  EXPECT_EQ(refusal(sql + "'? $1'"), "");
}

TEST_F(EngineCheck, RefusesAnUpsertThatNoIndexBacks) {
  if (address.engine == Engine::mysql) return;  // its upserts name no index
  EXPECT_NE(refusal("INSERT INTO things (id) VALUES (:id) ON CONFLICT (note) DO NOTHING"), "");
}

TEST_F(EngineCheck, AcceptsAPlaceholderWhereOnlyALiteralMayStand) {
  if (address.engine != Engine::mysql) return;
  EXPECT_EQ(refusal("SELECT CAST(note AS CHAR(:payload.width)) FROM things"), "");
}

TEST_F(EngineCheck, RefusesWritesThatCannotRollBack) {
  if (address.engine != Engine::mysql) return;
  run("CREATE TABLE plain (n INT, label TEXT) ENGINE=MyISAM");
  run("CREATE VIEW plain_view AS SELECT n FROM plain");
  run("CREATE PROCEDURE writes_plain() DELETE FROM plain");
  for (const char* sql :
       {"INSERT IGNORE INTO `plain` (n) VALUES (:id)", "REPLACE plain SET n = 1",
        "UPDATE plain p SET n = 1", "DELETE FROM plain WHERE n = :id",
        "UPDATE things t JOIN plain AS p ON p.n = t.id SET t.note = 'a', p.label = 'b'",
        "UPDATE things, plain SET label = note", "DELETE p FROM things JOIN plain p ON n = id",
        "INSERT INTO plain_view VALUES (1)", "CALL writes_plain()"}) {
    EXPECT_PRED2(mentions, refusal(sql), "MyISAM") << sql;
  }
  for (const char* sql :
       {"INSERT INTO things (id) SELECT n FROM plain ON DUPLICATE KEY UPDATE note = 'a'",
        "UPDATE things t JOIN plain p ON p.n = t.id SET t.note = REPLACE(p.label, 'a', 'b')",
        "UPDATE plain, things SET note = label",
        "DELETE FROM t USING things t JOIN plain ON n = id",
        "DELETE FROM things WHERE id IN (SELECT n FROM plain)", "SELECT n FROM plain FOR UPDATE"}) {
    EXPECT_EQ(refusal(sql), "") << sql;
  }
  // With a binary log, only an administrator may create triggers.
  if (!attempt({statement("CREATE TRIGGER logs AFTER DELETE ON things FOR EACH ROW "
                          "INSERT INTO plain (n) VALUES (OLD.id)")})
           .error) {
    EXPECT_PRED2(mentions, refusal("DELETE FROM things"), "MyISAM");
    EXPECT_EQ(refusal("UPDATE things SET note = :key"), "");
  }
  run("DROP PROCEDURE writes_plain");
  run("DROP VIEW plain_view");
  run("DROP TABLE plain");
}

}  // namespace
}  // namespace redoubt::db
