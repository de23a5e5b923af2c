// The Messages and Responses dialects, and the reply writers of all dialects.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/wire/sse.hpp"
#include "formats/dialect/dialect.hpp"

namespace tazuna {
namespace {

constexpr std::string_view chat_path = "/v1/chat/completions";
constexpr std::string_view messages_path = "/v1/messages";
constexpr std::string_view responses_path = "/v1/responses";

Result<Request> parsed(std::string_view path, std::string_view members) {
  return dialect_at(path)->parse(fmt::format(R"({{"model":"m",{}}})", members));
}

// A line for each message: its role, thought, text, calls, and the call that it answers.
std::string outline_of(const Request& request) {
  std::string outline;
  for (const Message& it : request.messages) {
    outline += fmt::format("{}({}) {}", name_of(it.role), it.thought.text(), it.text());
    for (const PastCall& call : it.calls) {
      outline += fmt::format(" {}={}{}", call.id.text(), call.name.text(), call.arguments.text());
    }
    outline += fmt::format("{}\n", it.call_id.text());
  }
  return outline;
}

TEST(Dialects, OneToolRoundReadsTheSameInEach) {
  for (const auto& [path, members] :
       std::initializer_list<std::pair<std::string_view, const char*>>{
           {chat_path, R"("max_tokens":9,"reasoning_effort":"low","tool_choice":"required",
              "tools":[{"type":"function","function":{"name":"f"}}],
              "messages":[{"role":"system","content":"Rules"},{"role":"user","content":"Go"},
                {"role":"assistant","content":"Ok","reasoning":"Hm","tool_calls":[
                  {"id":"c1","type":"function","function":{"name":"f","arguments":"{}"}}]},
                {"role":"tool","tool_call_id":"c1","content":"42 "}])"},
           {messages_path, R"("max_tokens":9,"output_config":{"effort":"low"},"system":"Rules",
              "tool_choice":{"type":"any"},"tools":[{"name":"f","input_schema":{}}],
              "messages":[{"role":"user","content":"Go"},
                {"role":"assistant","content":[{"type":"thinking","thinking":"Hm"},
                  {"type":"text","text":"Ok"},{"type":"tool_use","id":"c1","name":"f","input":{}}]},
                {"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"42 "}]}])"},
           {responses_path,
            R"("max_output_tokens":9,"reasoning":{"effort":"low"},"instructions":"Rules",
              "tool_choice":"required","tools":[{"type":"function","name":"f"}],
              "input":[{"role":"user","content":"Go"},
                {"type":"reasoning","content":[{"text":"Hm"}]},{"role":"assistant","content":"Ok"},
                {"type":"function_call","call_id":"c1","name":"f","arguments":"{}"},
                {"type":"function_call_output","call_id":"c1","output":"42 "}])"}}) {
    SCOPED_TRACE(path);
    const Request request = parsed(path, members).value();
    EXPECT_EQ(outline_of(request),
              "system() Rules\nuser() Go\nassistant(Hm) Ok c1=f{}\ntool() 42 c1\n");
    EXPECT_EQ(request.tools.at(0).declaration["function"]["name"].text(), "f");
    EXPECT_EQ(request.tool_choice.kind, ToolChoice::Kind::required);
    EXPECT_EQ(request.answer_limit, 9);
    EXPECT_EQ(request.thinking.effort, Effort::low);
  }
}

TEST(Dialects, WhatCannotBeHonouredIsRefusedByItsField) {
  for (const auto& [path, members, field] :
       std::initializer_list<std::tuple<std::string_view, const char*, const char*>>{
           {messages_path, R"("messages":[{"role":"tool","content":"a"}])", "messages[0].role"},
           {messages_path, R"("messages":[{"role":"user","content":[{"type":"audio"}]}])",
            "messages[0].content[0].type"},
           {messages_path, R"("messages":[{"role":"user","content":"a"}],"container":"c")",
            "container"},
           {messages_path,
            R"("messages":[{"role":"user","content":"a"}],"thinking":{"type":"deep"})",
            "thinking.type"},
           {responses_path, R"("input":"a","conversation":"c")", "conversation"},
           {responses_path, R"("input":"a","tools":[{"type":"file_search"}])", "tools[0].type"},
           {responses_path, R"("input":[{"type":"item_reference"}])", "input[0].id"},
           {"/api/chat", R"("messages":[{"role":"robot"}])", "messages[0].role"},
           {"/api/chat", R"("format":"xml")", "format"},
           {"/api/generate", R"("prompt":"a","template":"t")", "template"},
           {"/api/embed", R"("input":[1])", "input[0]"},
           {"/detokenize", R"("tokens":[-1])", "tokens"},
           {"/v1/completions", R"("prompt":["a",[]])", "prompt"},
           {"/v1/completions", R"("prompt":"a","suffix":"b")", "suffix"},
           {"/v1/embeddings", R"("input":[{"image":"x"}])", "input"},
           {"/v1/rerank", R"("query":"a","documents":[])", "documents"}}) {
    const auto request = parsed(path, members);
    EXPECT_EQ(request ? "(accepted)" : request.error().field, field);
  }
}

class Writers : public testing::Test {
 protected:
  std::unique_ptr<ReplyWriter> writer_at(std::string_view path) {
    request_ =
        parsed(path, path == responses_path ? R"("input":"a")"
                                            : R"("messages":[{"role":"user","content":"a"}])")
            .value();
    return dialect_at(path)->writer(head_);
  }

  const Output output{.thought = "Hm", .answer = "Four", .calls = {{"f", "{}"}}};
  const Tally tally{
      .prompt_tokens = 10, .thinking_tokens = 3, .answer_tokens = 2, .cached_tokens = 4};

 private:
  Request request_;
  ReplyHead head_{request_, "id", 0, "m"};
};

// The `type` of each event, or else its finish reason or the member that its delta begins with.
std::string kinds_in(std::string_view stream) {
  SseReader events;
  events.feed(stream);
  std::string kinds;
  while (const auto data = events.next()) {
    const Json event = Json::parse_or_absent(*data);
    const Json choice = event["choices"].first();
    for (const std::string_view kind :
         {event["type"].text(), choice["finish_reason"].text(), choice["delta"].first().key(),
          event["error"]["reason"].text(), std::string_view(*data)}) {
      if (kind.empty()) continue;
      kinds += fmt::format("{}{}", kinds.empty() ? "" : " ", kind);
      break;
    }
  }
  return kinds;
}

TEST_F(Writers, AWholeReplyHasTheThoughtTheAnswerTheCallAndTheUsage) {
  for (const auto& [path, pieces] :
       std::initializer_list<std::pair<std::string_view, std::vector<std::string>>>{
           {chat_path,
            {R"("reasoning":"Hm")", R"("content":"Four")", R"("finish_reason":"tool_calls")",
             R"("total_tokens":15)", R"("cached_tokens":4)"}},
           {messages_path,
            {R"("thinking":"Hm")", R"("text":"Four")", R"("stop_reason":"tool_use")",
             R"("input_tokens":6)", R"("cache_read_input_tokens":4)"}},
           {responses_path,
            {R"("text":"Hm")", R"("text":"Four")", R"("status":"completed")",
             R"("input_tokens":10)", R"("cached_tokens":4)"}}}) {
    const std::string body = writer_at(path)->whole(output, Finish::tool_calls, tally);
    EXPECT_TRUE(Json::parse(body)) << body;
    EXPECT_THAT(body, testing::HasSubstr("call_id_0"));
    for (const std::string& piece : pieces) EXPECT_THAT(body, testing::HasSubstr(piece));
  }
}

TEST_F(Writers, AStreamsEventsComeInTheOrderThatItsClientsExpect) {
  const auto stream_at = [&](std::string_view path) {
    const auto writer = writer_at(path);
    std::string stream = writer->begin(tally);
    stream += writer->events({.thought = "Hm"});
    stream += writer->events({.answer = "Four"});
    return kinds_in(stream + writer->end(Finish::stop, tally));
  };
  EXPECT_EQ(stream_at(chat_path), "role reasoning content stop [DONE]");
  EXPECT_EQ(stream_at(messages_path),
            "message_start content_block_start content_block_delta content_block_delta "
            "content_block_stop content_block_start content_block_delta content_block_stop "
            "message_delta message_stop");
  EXPECT_THAT(stream_at(responses_path),
              testing::MatchesRegex("response.created .*reasoning_text.delta .*output_item.done "
                                    ".*output_text.delta .*output_item.done response.completed"));
}

TEST_F(Writers, ALateFailureIsAnEventOfItsDialect) {
  const auto failure_at = [&](std::string_view path) {
    const auto writer = writer_at(path);
    writer->begin(tally);
    return kinds_in(writer->fail({ErrorCode::engine_failed, "Down."}, tally));
  };
  EXPECT_EQ(failure_at(chat_path), "error engine_failed [DONE]");
  EXPECT_EQ(failure_at(messages_path), "error");
  EXPECT_EQ(failure_at(responses_path), "error response.failed");
}

}  // namespace
}  // namespace tazuna
