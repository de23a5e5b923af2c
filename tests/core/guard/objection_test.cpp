#include "core/guard/objection.hpp"

#include <gtest/gtest.h>

#include <array>

#include "core/guard/text_calls.hpp"
#include "formats/config/filters.hpp"

namespace tazuna {
namespace {

TEST(SecondLock, TellsTheModelWhichHostsAreAllowed) {
  const Guards guards{.rules = {.allowed_hosts = Hosts{"a.com", "*.b.org"}},
                      .callable = {{"get", ToolClass::network}}};
  const auto objection = check_call(guards, {"get", R"({"url":"https://c.net"})"});
  EXPECT_TRUE(objection.value().correction.contains("only for these hosts: a.com, *.b.org."));
}

TEST(SecondLock, HoldsArgumentsToTheProfilesRules) {
  const Guards guards{.rules = {.filters = {rule_for(RedactSet::emails)},
                                .denied_arguments = {{parse_filter("rm -rf").value()}},
                                .allowed_hosts = Hosts{"a.com"}},
                      .callable = {{"get", ToolClass::network}, {"run", ToolClass::shell}}};
  for (const ToolCall& call :
       {ToolCall{"get", R"({"url":"https://a.com/x","q":"see a: https://a.com, ok"})"},
        {"run", R"({"cmd":"curl https://b.com"})"}}) {
    EXPECT_FALSE(check_call(guards, call)) << call.arguments;
  }
  for (const ToolCall& call : {ToolCall{"other", "{}"},
                               {"run", "[]"},
                               {"get", R"({"urls":["a.com","b.com"]})"},
                               {"get", R"({"x":{"y":"go to https:\/\/b.com"}})"},
                               {"get", R"({"q":"https://a.com/x,https://b.com/y"})"},
                               {"get", R"({"target":"b.com/x"})"},
                               {"run", R"({"cmd":["ｒｍ","-rf"]})"},
                               {"run", R"({"to":"ann\u0040b.com"})"}}) {
    EXPECT_TRUE(check_call(guards, call)) << call.arguments;
  }
}

std::vector<ToolCall> calls_written_in(std::string_view answer, bool in_continue = false) {
  TextCalls finder(in_continue);
  for (std::size_t bytes = 1; bytes <= answer.size(); ++bytes) {
    if (bytes == answer.size() || (answer[bytes] & 0xC0) != 0x80) {
      finder.clear_bytes(answer.substr(0, bytes));
    }
  }
  std::vector<ToolCall> calls;
  for (const TextCall& it : finder.calls_in(answer, {.withheld_tools = {"web"}})) {
    calls.push_back(it.call);
  }
  return calls;
}

TEST(TextCalls, ReadsEachSyntax) {
  const std::vector<ToolCall> one = {{"f", R"({"q":"a"})"}};
  EXPECT_EQ(calls_written_in(
                "So.\n<tool_call>\n{\"name\":\"f\",\"arguments\":{\"q\":\"a\"}}\n</tool_call>"),
            one);
  EXPECT_EQ(
      calls_written_in(
          "<tool_call>\n<function=f>\n<parameter=q>\na\n</parameter>\n</function>\n</tool_call>"),
      one);
  EXPECT_EQ(calls_written_in("```tool\nTOOL_NAME: f\nBEGIN_ARG: q\na\nEND_ARG\n```", true), one);
  EXPECT_EQ(calls_written_in("So Tool_Name:\u3000f\nbeginarg: q\n\"a\"\nendarg", true), one);
  EXPECT_EQ(calls_written_in("[TOOL_CALLS][{\"name\": \"f\"}]"),
            (std::vector<ToolCall>{{"f", ""}}));
  EXPECT_EQ(calls_written_in("<\u2060tool_call>{\"name\":\"f\""),
            (std::vector<ToolCall>{{"f", ""}}));
  EXPECT_EQ(calls_written_in("I use <tool_call>{\"name\":\"web\"}</tool_call> now.").size(), 1U);
}

TEST(TextCalls, TalkAboutTheSyntaxIsNoCall) {
  for (const char* answer :
       {"Qwen wraps calls in <tool_call> tags.",
        R"(It writes `<tool_call>{"name":"web"}</tool_call>`)",
        "Like so:\n```xml\n<tool_call>\n{\"name\":\"web\"}\n</tool_call>\n```",
        R"(It writes <tool_call>{"name":"f"}</tool_call> and stops.)",
        "Mistral emits [TOOL_CALLS] first, and Llama <function=name> or <|python_tag|> too.",
        "- ~~~\n  <tool_call>{\"name\":\"web\"}</tool_call>\n  ~~~",
        "<tool_call>\n{\"name\": <function-name>}\n</tool_call>", "```tool\nTOOL_NAME: web\n```"}) {
    EXPECT_TRUE(calls_written_in(answer).empty()) << answer;
  }
  EXPECT_TRUE(calls_written_in("Each block starts with `TOOL_NAME: web` on a line.", true).empty());
  EXPECT_TRUE(calls_written_in("class Call:\n    tool_name: str\n", true).empty());
}

TEST(TextCalls, TextThatWasClearIsNeverCutOff) {
  TextCalls finder(true);
  std::string answer = R"(Hi t<tool_call>{"name":"f")";
  finder.cut_held(answer);
  finder.cut_held(answer);
  EXPECT_EQ(answer, "Hi t");
}

}  // namespace
}  // namespace tazuna
