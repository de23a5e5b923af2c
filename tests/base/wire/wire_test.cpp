#include <simdjson.h>

#include "base/util/text.hpp"
#include "base/wire/json.hpp"
#include "base/wire/sse.hpp"
#include "support/property.hpp"

namespace tazuna {
namespace {

TEST(Json, SlicesKeepTheirSpellingAndOutliveTheRoot) {
  const Json inner =
      Json::parse(R"( {"a": {"z" : 0.70, "y":[ 1e2 , {} ] } , "b":"]"} )").value()["a"];
  EXPECT_EQ(inner.raw(), R"({"z" : 0.70, "y":[ 1e2 , {} ] })");
  EXPECT_EQ(inner["y"].children()[1].raw(), "{}");
  EXPECT_EQ(inner.first().key(), "z");
  EXPECT_FALSE(inner["missing"]["deeper"].given());
}

TEST(Json, UnescapesKeysAndText) {
  const Json json = Json::parse(R"({"\u0061":"x\n\ud83d\ude42","b":"\\"})").value();
  EXPECT_EQ(json["a"].text(), "x\n🙂");
  EXPECT_EQ(json["b"].text(), "\\");
}

TEST(Json, RefusesADuplicateKeyHoweverItIsSpelled) {
  EXPECT_EQ(Json::parse(R"([{"tools":1,"t\u006fols":2}])").error(),
            R"(the key "tools" stands twice)");
  EXPECT_TRUE(Json::parse(R"({"a":{"a":1},"b":{"a":1}})"));
}

TEST(Json, TakesWhatOrdinaryClientsSend) {
  EXPECT_EQ(Json::parse(R"("\ud83d \ude42 \\ud83d")").value().text(), "� � \\ud83d");
  EXPECT_TRUE(Json::parse("\xEF\xBB\xBF[123456789012345678901234]"));
  EXPECT_EQ(Json::parse("100.0").value().integer(), 100);
}

TEST(Json, HasLimits) {
  EXPECT_TRUE(Json::parse(std::string(100, '[') + std::string(100, ']')));
  EXPECT_EQ(Json::parse(std::string(5000, '[') + std::string(5000, ']')).error(),
            "it nests over 128 deep");
}

RC_GTEST_PROP(Json, AcceptsWhatAValidatingParserAccepts, ()) {
  std::string text = R"({"a":[1,true,null,"x\n",{"bbb":-2.5e3}],"ccccc":{},"ddddddd":[[]]})";
  for (int edits = pick(1, 2); edits > 0; --edits) {
    const auto at = static_cast<std::size_t>(pick(0, static_cast<int>(text.size())));
    text.replace(at, static_cast<std::size_t>(pick(0, 1)),
                 text_from({"{", "}", "[", "]", ",", ":", "\"", "1", " ", "\\", "t"}, 1));
  }
  simdjson::dom::parser parser;
  RC_ASSERT(Json::parse(text).has_value() == (parser.parse(text).error() == simdjson::SUCCESS));
}

RC_GTEST_PROP(Json, AnyTextSurvivesQuoting, ()) {
  const std::string text = text_from({"a", "\"", "\\", "\n", "\x01", "答", "\\ud83d"}, 12);
  RC_ASSERT(std::string(Json::of(text).text()) == text);
}

RC_GTEST_PROP(Sse, GivesTheSameEventsForEverySplit, ()) {
  SseReader reader;
  std::vector<std::string> events;
  for (const auto piece : split_anywhere(
           ": ping\r\n\r\ndata: 答🙂\r\n\r\nevent: x\ndata:a\ndata: b\n\ndata: cut", 9)) {
    reader.feed(piece);
    while (auto event = reader.next()) events.push_back(*event);
  }
  RC_ASSERT(events == (std::vector<std::string>{"答🙂", "a\nb"}));
}

TEST(Sse, NoticesAnEndlessLine) {
  SseReader reader;
  reader.feed(std::string(max_sse_event_bytes + 1, 'x'));
  EXPECT_FALSE(reader.next());
  EXPECT_TRUE(reader.overflowed());
}

TEST(Text, CutsBetweenCharacters) {
  EXPECT_EQ(utf8_head("a答b", 3), "a");
  EXPECT_EQ(utf8_head("a答b", 4), "a答");
  EXPECT_EQ(utf8_tail("a答b", 3), "b");
}

}  // namespace
}  // namespace tazuna
