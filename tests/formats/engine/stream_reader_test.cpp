#include "formats/engine/stream_reader.hpp"

#include <fmt/core.h>

#include "base/util/text.hpp"
#include "formats/engine/adapter.hpp"
#include "support/property.hpp"

namespace tazuna {
namespace {

using Start = Expectation::Start;

std::string event(std::string_view delta, std::string_view more = "") {
  return fmt::format(R"(data: {{"choices":[{{"delta":{{{}}}}}]{}}}{})", delta, more, "\n\n");
}

std::string content(std::string_view text) {
  return event(R"("content":)" + json_string(text));
}

std::string labelled(std::string_view text) {
  return event(R"("reasoning":)" + json_string(text));
}

std::string finish(std::string_view more = "") {
  return fmt::format(R"(data: {{"choices":[{{"finish_reason":"stop"}}]{}}}{})", more, "\n\n");
}

std::string count(int tokens) {
  return fmt::format(R"(,"usage":{{"prompt_tokens":7,"completion_tokens":{}}})", tokens);
}

struct Read {
  Delta all;
  Ending ending;
};

Read read(const std::string& stream, Expectation expectation = {},
          const Adapter& engine = openai_adapter) {
  StreamReader reader(engine.chunks, think_tags(), std::move(expectation));
  reader.feed(stream);
  reader.finish();
  Delta all;
  for (const Delta& delta : reader.take_deltas()) {
    all.thought += delta.thought;
    all.answer += delta.answer;
    all.thought_tokens += delta.thought_tokens;
    all.answer_tokens += delta.answer_tokens;
    all.markup_tokens += delta.markup_tokens;
  }
  return {all, reader.ending()};
}

std::string as_content_chunks(std::string_view text) {
  std::string stream;
  for (const auto piece : split_anywhere(text, 6)) stream += content(piece);
  return stream + finish();
}

RC_GTEST_PROP(StreamReader, SplitsOffAnInlineThoughtHoweverItIsDivided, ()) {
  const Delta all =
      read(as_content_chunks("\n<think>a < b </thing></think>Use <think> </think>")).all;
  RC_ASSERT(all.thought == "a < b </thing>");
  RC_ASSERT(all.answer == "Use <think> </think>");
}

TEST(StreamReader, TakesAMislabelledAnswerOnlyWhereLabelsMayLie) {
  const std::string stream = labelled("Four") + finish();
  EXPECT_EQ(read(stream, {.start = Start::closed_thought}).all.answer, "");
  const Expectation doubting{.start = Start::closed_thought, .labels_may_lie = true};
  EXPECT_EQ(read(stream, doubting).all.answer, "Four");
  EXPECT_EQ(read(labelled("Hm") + content("Four") + finish(), doubting).all.answer, "Four");
  EXPECT_EQ(read(content("<think>Hm") + finish(), doubting).all.answer, "");
}

TEST(StreamReader, DeliversAndCountsAThoughtOnceUnderEitherName) {
  const Delta all = read(labelled("a") + event(R"("reasoning_content":"b")") +
                         event(R"("reasoning":"c","reasoning_content":"c")"))
                        .all;
  EXPECT_EQ(all.thought, "abc");
  EXPECT_EQ(all.thought_tokens, 3);
}

TEST(StreamReader, ALimitInsideAMarkerLeavesNoneOfIt) {
  const std::string cut = R"(data: {"choices":[{"finish_reason":"length"}]})"
                          "\n\n";
  EXPECT_EQ(read(content("Hm</th") + cut, {.start = Start::open_thought}).all.thought, "Hm");
  EXPECT_EQ(read(content("<") + cut).all.answer, "<");
}

TEST(StreamReader, TagsCountAgainstNeitherPhase) {
  const Read result = read(event(R"("reasoning":"So")", count(2)) +
                           event(R"("content":"Yes")", count(5)) + finish(count(6)));
  EXPECT_EQ(result.all.thought_tokens, 2);
  EXPECT_EQ(result.all.answer_tokens, 1);
  EXPECT_EQ(result.all.markup_tokens + result.ending.markup_tokens, 3);
}

TEST(StreamReader, AFinalCountCorrectsTheEstimate) {
  const Read result = read(
      labelled("a") + content("b") +
      finish(
          R"(,"usage":{"completion_tokens":30,"completion_tokens_details":{"reasoning_tokens":20}})"));
  EXPECT_EQ(result.all.thought_tokens + result.ending.thought_tokens, 20);
  EXPECT_EQ(result.all.answer_tokens + result.ending.markup_tokens, 10);
}

TEST(StreamReader, SkipsWhitespaceThatIsWrittenAgainAtTheSeam) {
  const Expectation answer_overlap{.start = Start::mid_answer, .answer_overlap = "\n\n"};
  EXPECT_EQ(read(content("\n") + content("\nb") + content("\n"), answer_overlap).all.answer, "b\n");
  EXPECT_EQ(read(content("b") + content("\n"), answer_overlap).all.answer, "b\n");
}

TEST(StreamReader, ReadsOllamasLines) {
  const Read result = read(R"({"message":{"thinking":"Hm"}}
{"message":{"tool_calls":[{"function":{"name":"f","arguments":{}}},{"function":{"name":"g","arguments":{}}}]}}
{"done":true,"done_reason":"stop"}
)",
                           {}, ollama_adapter);
  EXPECT_EQ(result.all.thought, "Hm");
  EXPECT_EQ(result.ending.calls, (std::vector<ToolCall>{{"f", "{}"}, {"g", "{}"}}));
}

TEST(StreamReader, JoinsInterleavedCalls) {
  const auto call = [](int index, std::string_view function) {
    return event(
        fmt::format(R"("tool_calls":[{{"index":{},"function":{{{}}}}}])", index, function));
  };
  const std::string stream = call(0, R"("name":"f","arguments":"{")") +
                             call(1, R"("name":"g","arguments":{"a":1})") +
                             call(0, R"("arguments":"}")");
  EXPECT_EQ(read(stream + finish()).ending.calls,
            (std::vector<ToolCall>{{"f", "{}"}, {"g", R"({"a":1})"}}));
  EXPECT_TRUE(read(stream).ending.calls.empty());
}

}  // namespace
}  // namespace tazuna
