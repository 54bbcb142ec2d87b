#include "config/config_fixture.hpp"

namespace redoubt::config {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(ConfigTest, AFileSavedOnWindowsReadsTheSame) {
  write("r.toml",
        "\xEF\xBB\xBFname = 'a'\r\n[handlers.t]\r\nfrom = 'local'\r\n"
        "sql = '''SELECT 'x\r\ny' '''\r\n");
  const Config config = load(folder + "/r.toml");
  EXPECT_THAT(config.handlers.at("t").others.value_or(Handler{}).sql.at(0).text.pieces.at(0),
              HasSubstr("'x\ny'"));
}

TEST_F(ConfigTest, OtherEncodingsAndWordProcessorsAreNamed) {
  EXPECT_THAT(refusal(std::string("\xFF\xFEn\0", 4)), HasSubstr("UTF-16"));
  EXPECT_THAT(refusal(std::string("n\0a\0", 4)), HasSubstr("UTF-16"));
  expect_mistake("# caf\xE9", 2, "not UTF-8");
  expect_mistake("lease = “10s”", 2, "smart");
  expect_mistake("lease\u00A0= '10s'", 2, "invisible");
  expect_mistake(R"(database = "sqlite:C:\data")", 2, "backslash");
  expect_mistake("name = 'b'", 2, "already defined");
}

TEST_F(ConfigTest, AMissingFileNamesInit) {
  EXPECT_THAT([&] { load(folder + "/no.toml"); },
              testing::ThrowsMessage<Error>(HasSubstr("redoubt init")));
  EXPECT_THAT([&] { load(folder); }, testing::ThrowsMessage<Error>(HasSubstr("directory")));
}

TEST_F(ConfigTest, SubstitutesOnceFromTheEnvironmentAndFiles) {
  ::setenv("REDOUBT_TEST_TEXT", "${AGAIN}", 1);
  write("p", "\xEF\xBB\xBFhunter2\r\n");
  const Config config =
      named("database = 'mysql://h/d'\npassword = '$${A}|${REDOUBT_TEST_TEXT}|${file:p}|$$'");
  EXPECT_EQ(config.database.password.reveal(), "${A}|${AGAIN}|hunter2|$$");
}

TEST_F(ConfigTest, WhatCannotBeSubstitutedIsAMistake) {
  expect_mistake("password = '${REDOUBT_TEST_UNSET}'", 2, "REDOUBT_TEST_UNSET, which is not set");
  expect_mistake("password = '${file:none}'", 2, "cannot read");
  expect_mistake("password = 'a${b'", 2, "$${");
}

TEST_F(ConfigTest, NoErrorShowsASecret) {
  ::setenv("REDOUBT_TEST_TEXT", "hunter2", 1);
  for (const std::string toml : {
           "password = hunter2",
           "password = thunter2",
           "password = nhunter2",
           "password = 'a' hunter2",
           "password = \"hunter2",
           "password = 'x${hunter2'",
           "lease = '${REDOUBT_TEST_TEXT}'",
           "listen = '${REDOUBT_TEST_TEXT}'",
           "database = 'oracle://u:hunter2@h'",
           "topics.t.to = '${REDOUBT_TEST_TEXT}'",
           "sources.b.secret = 'hunter2'",
           "sources.b.secret = 'whsec_hunter2'",
           "destinations.b.webhook = 'ftp://h/hunter2'",
           "destinations.b.proxy = 'u:hunter2@h'",
           "destinations.b.headers.'Key: hunter2' = ''",
           "destinations.b.tls = { cert = '-----hunter2', key = '-----hunter2' }",
       }) {
    EXPECT_THAT(refusal("name = 'a'\n" + toml),
                testing::AllOf(HasSubstr("r.toml:2: "), Not(HasSubstr("hunt"))));
  }
  EXPECT_THAT(refusal("password = 77777777777777777777777"), Not(HasSubstr("777")));
}

TEST_F(ConfigTest, AnyOneWrongByteIsReadOrRefused) {
  const std::string toml = "name = 'a'\n[topics.\"t\"]\nretry = { factor = 1.5 }\nto = [\"b\"]\n";
  for (std::size_t at = 0; at < toml.size(); ++at) {
    for (const char byte : std::string_view("\0\r\n\t \"'[]{}=.,#\\-+1\x7F\xFF", 21)) {
      std::string changed = toml;
      changed[at] = byte;
      EXPECT_THAT(refusal(changed), testing::StartsWith("r.toml:"));
    }
  }
}

}  // namespace
}  // namespace redoubt::config
