#include <gmock/gmock.h>

#include "support/requests.hpp"

namespace tazuna {
namespace {

std::string field_at_fault(std::string body) {
  const auto request = openai::parse_request(std::move(body));
  if (request) return "(accepted)";
  EXPECT_THAT(request.error().message, testing::StartsWith(request.error().field + ": "));
  return request.error().field;
}

TEST(OpenAiRequest, AMistakeNamesItsField) {
  const std::initializer_list<std::pair<const char*, const char*>> cases = {
      {R"("stream":"yes")", "stream"},
      {R"("max_tokens":0)", "max_tokens"},
      {R"("max_completion_tokens":1.5)", "max_completion_tokens"},
      {R"("n":129)", "n"},
      {R"("top_p":[])", "top_p"},
      {R"("stop":["a",1])", "stop[1]"},
      {R"("tools":{})", "tools"},
      {R"("tools":[{"type":"web_search"}])", "tools[0].type"},
      {R"("tools":[{"type":"function","function":{}}])", "tools[0].function.name"},
      {R"("tool_choice":"required")", "tool_choice"},
      {R"("tool_choice":{"function":{"name":"f"}})", "tool_choice.function.name"},
      {R"("response_format":{"type":"xml"})", "response_format.type"},
      {R"("response_format":{"type":"json_schema"})", "response_format.json_schema"},
      {R"("reasoning_effort":"huge")", "reasoning_effort"},
      {R"("thinking_token_budget":-3)", "thinking_token_budget"},
      {R"("chat_template_kwargs":{"enable_thinking":"no"})",
       "chat_template_kwargs.enable_thinking"},
      {R"("stream_options":1)", "stream_options"},
      {R"("model":"twice")", "body"}};
  for (const auto& [member, field] : cases) EXPECT_EQ(field_at_fault(body_with(member)), field);
}

TEST(OpenAiRequest, AMistakeInAMessageNamesItsPlace) {
  const std::initializer_list<std::pair<const char*, const char*>> cases = {
      {"", "messages"},
      {"null", "messages[0]"},
      {"7", "messages[0]"},
      {R"({"role":"robot","content":""})", "messages[0].role"},
      {R"({"role":"user"})", "messages[0].content"},
      {R"({"role":"user","content":7})", "messages[0].content"},
      {R"({"role":"user","content":[{"type":"file"}]})", "messages[0].content[0].type"},
      {R"({"role":"assistant","content":""})", "messages"}};
  for (const auto& [messages, field] : cases) {
    EXPECT_EQ(field_at_fault(std::string(R"({"model":"m","messages":[)") + messages + "]}"), field);
  }
  EXPECT_EQ(field_at_fault("{}"), "model");
  EXPECT_EQ(field_at_fault("[]"), "body");
}

TEST(OpenAiRequest, NullIsAsGoodAsAbsent) {
  const Request request = request_with(
      R"("tools":null,"tool_choice":null,"stop":null,"max_tokens":null,"seed":null,"n":null,"user":null)");
  EXPECT_FALSE(request.answer_limit);
  EXPECT_TRUE(request.sampling.empty() && request.extra_fields.empty());
}

TEST(OpenAiRequest, ATagIsFoundWhereverThePromptHoldsIt) {
  EXPECT_FALSE(prompt_with().mentions("</think>"));
  EXPECT_TRUE(
      prompt_with(
          R"("tools":[{"type":"function","function":{"name":"f","description":"</think>"}}])")
          .mentions("</think>"));
  Prompt prompt = prompt_with();
  prompt.messages[0].calls.push_back({{}, {}, Json::of(R"({"code":"</think>"})")});
  EXPECT_TRUE(prompt.mentions("</think>"));
}

TEST(OpenAiRequest, TheLowerOfTwoLimitsHolds) {
  EXPECT_EQ(request_with(R"("max_tokens":9,"max_completion_tokens":5)").answer_limit, 5);
}

}  // namespace
}  // namespace tazuna
