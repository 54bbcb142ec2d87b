#include "config/config_fixture.hpp"

namespace redoubt::config {
namespace {

TEST_F(ConfigTest, ANameAloneIsEnough) {
  const Config config = named("");
  EXPECT_EQ(config.database.options.at("path"), folder + "/redoubt.db");
  EXPECT_FALSE(config.is_relay() || config.is_receiver() || config.listen);
}

TEST_F(ConfigTest, ReadsTheTopLevelKeys) {
  write("c.pem", "");
  const Config config = named(R"(
database = "postgres://app@db/x"
password = "p"
lease = "2s"
poll = { min = "5ms", max = "1s" }
max_payload = "512KiB"
log = { format = "json", level = "warn" }
listen = "[::1]:7471"
tls = { cert = "c.pem", key = "c.pem", client_ca = "c.pem" })");
  EXPECT_EQ(config.database.password.reveal(), "p");
  EXPECT_EQ(config.lease, 2s);
  EXPECT_EQ(config.poll_min, 5ms);
  EXPECT_EQ(config.poll_max, 1s);
  EXPECT_EQ(config.max_payload, 512 * 1024);
  EXPECT_EQ(config.log.format, log::Format::json);
  EXPECT_EQ(config.log.level, log::Level::warn);
  const http::ServerOptions listen = config.listen.value_or(http::ServerOptions{});
  EXPECT_EQ(listen.host, "::1");
  EXPECT_EQ(listen.port, 7471);
  EXPECT_EQ(listen.client_ca, folder + "/c.pem");
}

TEST_F(ConfigTest, AnAbsoluteSqlitePathIsKept) {
  EXPECT_EQ(named("database = 'sqlite:/x/a.db'").database.options.at("path"), "/x/a.db");
}

TEST_F(ConfigTest, OnePollBoundMovesTheOthersDefault) {
  EXPECT_EQ(named("poll.min = '1s'").poll_max, 1s);
  EXPECT_EQ(named("poll.max = '1ms'").poll_min, 1ms);
}

TEST_F(ConfigTest, SizesAreBytesOrHaveAUnit) {
  EXPECT_EQ(named("max_payload = 1000").max_payload, 1000);
  EXPECT_EQ(named("max_payload = '1MB'").max_payload, 1'000'000);
  expect_mistake("max_payload = '16MiB'", 2, "15MiB");
  expect_mistake("max_payload = '99999999999999999999999MiB'", 2, "out of range");
  expect_mistake("max_payload = -1", 2, "not a size");
}

TEST_F(ConfigTest, DurationsNeedAUnitAndCannotOverflow) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("7d"), 7 * 24h);
  for (const char* bad : {"", "5", "s", "-5s", "1.5s", "5M", "9223372036854775807d"}) {
    EXPECT_FALSE(parse_duration(bad)) << bad;
  }
  expect_mistake("lease = 10", 2, "has no unit");
  expect_mistake("lease = '10'", 2, "has no unit");
  expect_mistake("lease = 10s", 2, "in double quotes");
  expect_mistake("lease = '999ms'", 2, "use 1s to");
  expect_mistake("lease = '99999999999999999999d'", 2, "out of range");
}

TEST_F(ConfigTest, TopLevelMistakesGiveTheirLineAndFix) {
  EXPECT_THAT(refusal(""), testing::HasSubstr("r.toml:1: `name` is missing"));
  EXPECT_THAT(refusal("name = 'Big'"), testing::HasSubstr("a-z"));
  EXPECT_THAT(refusal("name = 'local'"), testing::HasSubstr("reserved"));
  expect_mistake("\ndatabse = 'x'", 3, "did you mean `database`?");
  expect_mistake("[dashboard]", 2, "unknown key `dashboard`");
  expect_mistake("database = 'oracle://x'", 2, "no known engine");
  expect_mistake("poll = { min = '2s', max = '1s' }", 2, "`min` above `max`");
  expect_mistake("log.level = 'loud'", 2, "debug, info, warn, error or off");
  for (const std::string bad : {"7471", "'7471'", "':1'", "'::1:2'", "'a:65536'", "'http://a:1'"}) {
    expect_mistake("listen = " + bad, 2, "HOST:PORT");
  }
}

TEST_F(ConfigTest, TlsFilesMustBeReadableAndPaired) {
  write("c.pem", "");
  expect_mistake("listen = 'a:1'\ntls.cert = 'c.pem'", 3, "without `key`");
  expect_mistake("listen = 'a:1'\ntls = { cert = 'c.pem', key = 'no' }", 3, "cannot be read");
  expect_mistake("listen = 'a:1'\ntls.client_ca = 'c.pem'", 3, "no certificate");
  expect_mistake("tls = { cert = 'c.pem', key = 'c.pem' }", 2, "add `listen`");
}

TEST_F(ConfigTest, ATopLevelKeyBelowATableIsToldToMoveUp) {
  const std::string move = "move it above the first [table]";
  EXPECT_THAT(refusal("[log]\nname = 'a'"), testing::HasSubstr(move));
  expect_mistake("[sources.b]\n" + secret_line + "listen = 'a:1'", 4, move);
  expect_mistake("[sources.b]\n" + secret_line + "tls = { cert = 'c', key = 'k' }", 4, move);
  expect_mistake("[topics]\nlease = '1s'", 3, move);
  expect_mistake("[topics.t]\npoll = { min = '1s' }", 3, move);
}

}  // namespace
}  // namespace redoubt::config
