#include "core/turn/output_checks.hpp"

#include <gtest/gtest.h>

#include "support/requests.hpp"

namespace tazuna {
namespace {

OutputChecks::Verdict verdict_on(std::string text, Finish finish, std::string_view members) {
  const Prompt prompt = prompt_with(members);
  const Guards guards{.callable = {{"f"}}};
  Answer written(prompt, {});
  written.add({.answer = std::move(text), .answer_tokens = 1});
  ClientOutput output(guards, prompt);
  return OutputChecks(prompt).check(guards, finish, written, output);
}

TEST(OutputChecks, OnlyAnAnswerThatWasNotCutMustFitItsFormat) {
  constexpr std::string_view json = R"("response_format":{"type":"json_object"})";
  EXPECT_FALSE(verdict_on("{}", Finish::stop, json).objection);
  EXPECT_TRUE(verdict_on("{", Finish::stop, json).objection);
  EXPECT_FALSE(verdict_on("{", Finish::length, json).objection);
}

TEST(OutputChecks, ACallInTextIsMadeRealUnlessItWasCut) {
  constexpr std::string_view tools = R"("tools":[{"type":"function","function":{"name":"f"}}])";
  const std::string call = R"(<tool_call>{"name":"f","arguments":{}}</tool_call>)";
  EXPECT_EQ(verdict_on(call, Finish::stop, tools).finish, Finish::tool_calls);
  EXPECT_EQ(verdict_on(call, Finish::length, tools).finish, Finish::length);
}

}  // namespace

}  // namespace tazuna
