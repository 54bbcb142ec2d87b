#include "core/json.hpp"

#include <gtest/gtest.h>

#include "core/json_writer.hpp"
#include "core/random.hpp"
#include "core/text.hpp"

namespace redoubt::json {
namespace {

TEST(Json, AcceptsWhatTheStandardDoes) {
  for (const char* text : {"0", "-0", "1e400", "12345678901234567890123.10", " null ", "[]", "{}",
                           R"({"":[1,{"a":"\ud800"}],"":true})", "\"é😀\""}) {
    EXPECT_EQ(problem(text), std::nullopt) << text;
  }
}

TEST(Json, RefusesTheRest) {
  for (const char* text : {"",
                           " ",
                           "01",
                           "1.",
                           "+1",
                           ".5",
                           "NaN",
                           "tru",
                           "[1,]",
                           "{\"a\":1,}",
                           "{a:1}",
                           "{} {}",
                           "'a'",
                           "\"\n\"",
                           R"("\x")",
                           R"("\u12")",
                           "\"\xff\"",
                           "[",
                           "\"\\",
                           "\"\xc0\x80\"",
                           "\"\xed\xa0\x80\"",
                           "\xEF\xBB\xBF{}"}) {
    EXPECT_NE(problem(text), std::nullopt) << text;
  }
}

TEST(Json, NestsToTheLimitAndNoDeeper) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_EQ(problem(nested(256)), std::nullopt);
  EXPECT_NE(problem(nested(257)).value_or("").find("256"), std::string::npos);
  EXPECT_NE(problem(nested(1000000)), std::nullopt);
}

TEST(Json, AValueKeepsItsBytes) {
  const View object(R"({"a": 1, "b" : { "x":[ 1.10 , "],:\"" ] } , "\u0061": 2})");
  const View b = object.find("b").value();
  EXPECT_EQ(b.raw(), R"({ "x":[ 1.10 , "],:\"" ] })");
  EXPECT_EQ(b.find("x").value().find("0").value().raw(), "1.10");
  EXPECT_EQ(b.find("x").value().find("1").value().string(), "],:\"");
  EXPECT_FALSE(b.find("x").value().find("2"));
  EXPECT_EQ(object.find("a").value().integer(), 2);
}

TEST(Json, DecodesEscapesAndRefusesHalfAPair) {
  EXPECT_EQ(View(R"("\u00e9\u4e2d\ud83d\ude00\n\/")").string(), "é中😀\n/");
  EXPECT_EQ(View(R"("\ud83d")").string(), std::nullopt);
  EXPECT_EQ(View(R"("\ude00\ud83d")").string(), std::nullopt);
}

TEST(Json, AnyBytesQuoteToValidJsonAndAnyTextComesBack) {
  const std::vector<std::string> pieces{
      "a", "\"", "\\", std::string(1, '\0'), "\n", "\x7f", "é", "😀", ":", "{", "\xff", "\xe2\x82"};
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (auto n = random.next() % 6; n > 0; --n) text += pieces[random.next() % pieces.size()];
    const std::string json = Writer().open('[').value(text).value(text).close(']').take();
    ASSERT_EQ(problem(json), std::nullopt) << json;
    EXPECT_EQ(View(json).elements(9).at(1).string() == text, text::is_utf8(text)) << json;
    const std::string line = text::printable(text, 9);
    EXPECT_TRUE(text::is_utf8(line) && line.size() <= 9 && line.find('\n') == std::string::npos);
  }
}

}  // namespace
}  // namespace redoubt::json
