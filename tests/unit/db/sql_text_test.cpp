#include "db/sql_text.hpp"

#include <gtest/gtest.h>

#include <stdexcept>

#include "db/handler_sql.hpp"

namespace redoubt::db {
namespace {

using enum Engine;
using Texts = std::vector<std::string>;

Texts names(Engine engine, std::string_view sql) { return parse_sql(engine, sql).at(0).names; }

bool refused(Engine engine, std::string_view sql) {
  try {
    parse_handler_sql(engine, sql);
    return false;
  } catch (const std::invalid_argument&) {
    return true;
  }
}

TEST(SqlText, IsCutAtEachUseOfAPlaceholder) {
  const SqlText sql = parse_sql(sqlite, " SELECT :key, :payload.a.0.名字, :key; ").at(0);
  EXPECT_EQ(sql.names, (Texts{"key", "payload.a.0.名字", "key"}));
  EXPECT_EQ(sql.pieces, (Texts{"SELECT ", ", ", ", ", ""}));
}

TEST(SqlText, TakesAHyphenOnlyInAHeadersName) {
  EXPECT_EQ(names(postgres, "SELECT :headers.x-trace-id, :payload.a-b, :headers.n--:no"),
            (Texts{"headers.x-trace-id", "payload.a", "headers.n"}));
}

TEST(SqlText, LeavesCastsSlicesAndAssignmentsAlone) {
  EXPECT_EQ(names(postgres, "SELECT :a::text, x[1:n], x[i:j], x[f(i):j], ARRAY[:b], f(c := 1)"),
            (Texts{"a", "b"}));
}

TEST(SqlText, FollowsEachEnginesQuotesAndComments) {
  EXPECT_EQ(names(sqlite, R"(SELECT ':x'':x', ":x", `:x`, [:x], '\', /* /* :x */ :a --:x)"),
            Texts{"a"});
  EXPECT_EQ(
      names(postgres, R"(SELECT $$:x$$, $t$ $$ :x $t$, E'\':x', '\', /* /* */ :x */ a$b$ # :a)"),
      Texts{"a"});
  EXPECT_EQ(names(mysql, "SELECT '\\':x', \"\\\":x\", `\\`, 1--:a # :x\n -- :x"), Texts{"a"});
}

TEST(SqlText, SplitsAScriptAndDropsBareComments) {
  const auto script = parse_sql(mysql, "SELECT ';'; /* a; */ ;; SELECT 1 /*!80017 +1 */; -- end");
  ASSERT_EQ(script.size(), 2);
  EXPECT_EQ(script[1].pieces, Texts{"SELECT 1 /*!80017 +1 */"});
}

TEST(SqlText, EndsATrailingComment) {
  EXPECT_EQ(parse_sql(mysql, "SELECT 1 # one").at(0).pieces, Texts{"SELECT 1 # one\n"});
}

TEST(SqlText, RefusesWhatIsNeverClosed) {
  for (const char* sql :
       {"SELECT 'a", "SELECT \"a", "SELECT $a$ $b$", "/* /* */", "SELECT E'\\'"}) {
    EXPECT_THROW(parse_sql(postgres, sql), std::invalid_argument) << sql;
  }
}

TEST(HandlerSql, TakesReadsAndWrites) {
  for (const char* sql :
       {"/* why */ insert into t values (:key);", "(SELECT 1)", "DO $$ BEGIN END $$",
        "WITH a AS (INSERT INTO t VALUES (1) RETURNING *) SELECT * FROM a"}) {
    EXPECT_FALSE(refused(postgres, sql)) << sql;
  }
  EXPECT_FALSE(refused(mysql, "SET @a = IF(1, 2, 3), @b := :key"));
  EXPECT_FALSE(refused(mysql, "SELECT 1 INTO @a"));
  EXPECT_FALSE(refused(mysql, "INSERT INTO outfile VALUES (1)"));
}

TEST(HandlerSql, RefusesWhatCouldEndTheTransaction) {
  for (const Engine engine : {sqlite, postgres, mysql}) {
    for (const char* sql : {"", "-- nothing", "COMMIT", "/**/ rollback", "TRUNCATE t", "BEGIN",
                            "CREATE TABLE t (a INT)", "SELECT 1; COMMIT", "SET autocommit = 1"}) {
      EXPECT_TRUE(refused(engine, sql)) << sql;
    }
  }
  for (const char* sql :
       {"SET @a = 1, autocommit = 1", "SET @@autocommit = 1", "SET", "/*! COMMIT */",
        "SELECT 1 /*M! ; COMMIT */", "SELECT 1 INTO OUTFILE 'x'"}) {
    EXPECT_TRUE(refused(mysql, sql)) << sql;
  }
  EXPECT_TRUE(refused(postgres, "SELECT * INTO copy FROM t"));
}

TEST(HandlerSql, NoticesAProcedureCall) {
  EXPECT_TRUE(parse_handler_sql(mysql, "call apply(:payload)").calls_procedure);
  EXPECT_FALSE(parse_handler_sql(mysql, "SELECT 'CALL'").calls_procedure);
}

}  // namespace
}  // namespace redoubt::db
