// What each adapter sends for each goal of a leg, and what it makes of the reply.

#include <gmock/gmock.h>

#include "base/wire/json_writer.hpp"
#include "formats/engine/adapter.hpp"
#include "support/requests.hpp"
#include "support/scripts.hpp"

namespace tazuna {
namespace {

using enum EngineKind;

constexpr std::string_view one_tool = R"("tools":[{"type":"function","function":{"name":"f"}}])";

// A token is one byte here.
std::string text_of_prompt(const Json& prompt) {
  std::string text(prompt.text());
  for (const Json& id : prompt.children()) text += static_cast<char>(*id.integer());
  return text;
}

// Renders every chat as "PROMPT:", and on each route thinks "Hm" and answers "Four".
HttpReply usual_engine(const SentCall& call) {
  if (call.path.ends_with("/tokenize")) {
    const std::string_view text =
        call.body["prompt"].given() ? call.body["prompt"].text() : "PROMPT:";
    JsonArray ids;
    for (const char byte : text) ids.raw(std::to_string(byte));
    return {200, JsonObject().raw("tokens", ids.close()).number("count", std::ssize(text)).close()};
  }
  if (call.path.ends_with("/detokenize")) return {200, R"({"prompt":"PROMPT:","text":"PROMPT:"})"};
  if (call.body["_debug_render_only"].given()) {
    return {200, R"({"_debug_info":{"rendered_template":"PROMPT:"}})"};
  }
  const std::string prompt = text_of_prompt(call.body["prompt"]);
  const bool is_in_thought = prompt.contains("<think>") && !prompt.contains("</think>");
  const std::string text = is_in_thought ? "Hm</think>Four" : "Four";
  if (!call.path.starts_with("/api/"))
    return {200, delta_event("content", text) + finish_event("stop")};
  return {200, fmt::format(R"({{"response":"{}"}}{}{{"done":true}}{})", text, "\n", "\n")};
}

struct Played {
  std::vector<SentCall> calls;
  std::string output;  // thought|answer
  Ending ending;

  Json last_body() const { return calls.back().body; }
  Json last_message() const { return last_body()["messages"].children().back(); }
};

ProbedCapabilities usual_abilities(EngineKind kind) {
  ProbedCapabilities can{.thinks = true,
                         .labels_thought = true,
                         .writes_markers = true,
                         .continues_thought = true,
                         .continues_answer = kind != openai,
                         .form = PrefillForm::fields,
                         .takes_prompt_ids = kind == sglang,
                         .may_be_asked_to_think = true};
  can.format.source = FormatSource::chat_template;
  return can;
}

Played play_leg(EngineKind kind, const LegOrder& leg, const Prompt& prompt = prompt_with(),
                const Responder& respond = usual_engine,
                const std::optional<ProbedCapabilities>& can = {}) {
  const EngineSettings engine{.name = "gpu", .url = {}};
  const LegContext context{.prompt = prompt,
                           .engine = engine,
                           .upstream = "m",
                           .probed = can.value_or(usual_abilities(kind)),
                           .context_size = 100,
                           .priority = Priority::batch,
                           .cache_salt = "salt",
                           .kind = kind};
  const auto script = leg_script(context, leg);
  Played played{.calls = play(*script, respond), .output = {}, .ending = script->take_ending()};
  Delta all;
  for (const Delta& delta : script->take_deltas()) {
    all.thought += delta.thought;
    all.answer += delta.answer;
  }
  played.output = all.thought + '|' + all.answer;
  return played;
}

LegOrder leg_for(Goal goal, std::string answer = {}) {
  if (goal == Goal::start) return {.thinks = true};
  return {.goal = goal,
          .thinks = goal != Goal::answer_from_notes,
          .thought = "So",
          .answer = std::move(answer),
          .thought_lead = "\n"};
}

TEST(LegScript, TakesTheRoutesThatItsEngineNeeds) {
  struct Case {
    EngineKind kind;
    Goal goal;
    std::string_view members;
    std::string_view paths;
    std::string_view output;
  };
  for (const auto& [kind, goal, members, paths, output] : std::initializer_list<Case>{
           {openai, Goal::start, "", "/v1/chat/completions", "|Four"},
           {openai, Goal::answer_from_notes, "", "/v1/chat/completions", "|Four"},
           {llama_cpp, Goal::continue_thought, one_tool, "/v1/chat/completions", "|Four"},
           {vllm, Goal::start, "", "/v1/chat/completions", "|Four"},
           {vllm, Goal::continue_thought, "", "/tokenize /detokenize /tokenize /v1/completions",
            "Hm|Four"},
           {vllm, Goal::continue_thought, one_tool,
            "/tokenize /detokenize /tokenize /v1/completions /v1/chat/completions", "Hm|Four"},
           {vllm, Goal::answer, "", "/tokenize /detokenize /tokenize /v1/completions", "|Four"},
           {vllm, Goal::answer, one_tool, "/v1/chat/completions", "|Four"},
           {sglang, Goal::start, "", "/v1/chat/completions", "|Four"},
           {sglang, Goal::answer, one_tool,
            "/v1/tokenize /v1/detokenize /v1/tokenize /v1/chat/completions", "|Four"},
           {sglang, Goal::continue_thought, one_tool,
            "/v1/tokenize /v1/detokenize /v1/tokenize /v1/completions /abort_request /v1/tokenize "
            "/v1/chat/completions",
            "Hm|Four"},
           {ollama, Goal::start, "", "/api/chat", "|Four"},
           {ollama, Goal::continue_thought, "", "/api/chat /api/generate", "Hm|Four"},
           {ollama, Goal::continue_thought, one_tool, "/api/chat /api/generate /api/chat",
            "Hm|Four"},
           {ollama, Goal::continue_thought, R"("response_format":{"type":"json_object"})",
            "/api/chat /api/generate /api/generate", "Hm|Four"},
           {ollama, Goal::answer, one_tool, "/api/chat", "|Four"}}) {
    SCOPED_TRACE(paths);
    const Played played = play_leg(kind, leg_for(goal), prompt_with(members));
    EXPECT_EQ(paths_of(played.calls), paths);
    EXPECT_EQ(played.output, output);
    EXPECT_EQ(played.ending.kind, Ending::Kind::finished);
  }
}

TEST(LegScript, ARawPromptIsTheRenderingAndThenTheTranscript) {
  for (const EngineKind kind : {vllm, ollama, sglang}) {
    const auto prompt_for = [&](const LegOrder& leg) {
      return text_of_prompt(play_leg(kind, leg).last_body()["prompt"]);
    };
    EXPECT_EQ(prompt_for(leg_for(Goal::continue_thought)), "PROMPT:<think>\nSo");
    EXPECT_EQ(prompt_for(leg_for(Goal::answer, "It ")), "PROMPT:<think>\nSo\n</think>\n\nIt ");
    EXPECT_EQ(prompt_for({.goal = Goal::answer, .answer = "It", .answer_lead = "\n"}),
              "PROMPT:\nIt");
  }
}

TEST(LegScript, LlamaCppContinuesAFinalMessage) {
  const Played thinking = play_leg(llama_cpp, leg_for(Goal::continue_thought));
  EXPECT_EQ(thinking.last_body()["continue_final_message"].text(), "reasoning_content");
  EXPECT_EQ(thinking.last_message()["reasoning_content"].text(), "\nSo");
  const Played answering = play_leg(llama_cpp, leg_for(Goal::answer, "It"));
  EXPECT_EQ(answering.last_body()["continue_final_message"].text(), "content");
  EXPECT_EQ(answering.last_message()["content"].text(), "\n\nIt");
}

TEST(LegScript, NotesGoInTheLastMessageWithThinkingOff) {
  const Played played = play_leg(openai, leg_for(Goal::answer_from_notes));
  EXPECT_EQ(played.last_message()["content"].text(), "Hello\n\n<notes>\nSo\n</notes>");
  EXPECT_EQ(played.last_body()["chat_template_kwargs"].raw(),
            R"({"enable_thinking":false,"thinking":false})");
}

TEST(LegScript, VllmGivesUpAFieldThatItIsNotSetUpFor) {
  const Played played =
      play_leg(vllm, leg_for(Goal::start), prompt_with(), [](const SentCall& call) {
        if (!call.body["priority"].given()) return usual_engine(call);
        return HttpReply{400, R"({"message":"Priority scheduling is not enabled"})"};
      });
  EXPECT_EQ(played.calls.at(0).body["priority"].integer(), 1);
  EXPECT_EQ(played.calls.at(1).body["cache_salt"].text(), "salt");
  EXPECT_EQ(played.output, "|Four");
}

TEST(LegScript, SendsOnlyTheTemplateArgumentsThatTheModelHas) {
  ProbedCapabilities can = usual_abilities(vllm);
  can.format.thinking = {};
  const auto body_for = [&](std::string_view members, std::optional<Effort> effort = {}) {
    const LegOrder leg{.thinks = true, .effort = effort};
    return play_leg(vllm, leg, prompt_with(members), usual_engine, can).last_body();
  };
  EXPECT_FALSE(
      body_for(R"("chat_template_kwargs":{"enable_thinking":true})")["chat_template_kwargs"]
          .given());
  EXPECT_EQ(body_for(R"("chat_template_kwargs":{"thinking_mode":"enabled","xml_tools":["f"],)"
                     R"("name":"<|im_end|>","tools_in_user_message":true})")["chat_template_kwargs"]
                .raw(),
            "{\"name\":\"<\u2060|im_end|>\",\"tools_in_user_message\":true}");

  can.format.thinking.efforts = {{Effort::low, {{"reasoning_effort", R"("low")"}}},
                                 {Effort::high, {}}};
  EXPECT_EQ(body_for("", Effort::medium)["chat_template_kwargs"].raw(),
            R"({"reasoning_effort":"low"})");
  EXPECT_FALSE(body_for("", Effort::max)["chat_template_kwargs"].given());
  can.takes_effort_field = true;
  EXPECT_EQ(body_for("", Effort::minimal)["reasoning_effort"].text(), "low");
  EXPECT_FALSE(body_for("", Effort::minimal)["chat_template_kwargs"].given());
}

TEST(LegScript, GivesEachModelTheCallIdsThatItNeeds) {
  Prompt prompt = prompt_with();
  prompt.messages = tool_round({}, "call_0123456789_0").messages;
  for (const auto& [form, id] : {std::pair{CallIdForm::any, "call_0123456789_0"},
                                 {CallIdForm::nine_characters, "c00000000"},
                                 {CallIdForm::with_name, "functions.ProbeTool:0"}}) {
    ProbedCapabilities can = usual_abilities(vllm);
    can.history.call_ids = form;
    const Played played = play_leg(vllm, leg_for(Goal::start), prompt, usual_engine, can);
    EXPECT_EQ(played.last_body()["messages"].children().at(1)["tool_calls"].first()["id"].text(),
              id);
    EXPECT_EQ(played.last_message()["tool_call_id"].text(), id);
  }
}

TEST(LegScript, OllamaBreakingOffARepetitionIsNoCrash) {
  const auto ending_after = [](int repeats) {
    std::string stream;
    for (int i = 0; i < repeats; ++i) stream += "{\"message\":{\"thinking\":\" no\"}}\n";
    return play_leg(ollama, leg_for(Goal::start), prompt_with(),
                    [&](const SentCall&) { return HttpReply{200, stream}; })
        .ending.kind;
  };
  EXPECT_EQ(ending_after(30), Ending::Kind::repetition);
  EXPECT_EQ(ending_after(5), Ending::Kind::failed);
}

TEST(LegScript, SaysWhichLimitCutIt) {
  const auto ending_at = [](int prompt_tokens, int generated) {
    return play_leg(openai, {.max_tokens = 20}, prompt_with(),
                    [&](const SentCall&) {
                      return HttpReply{
                          200, fmt::format(
                                   R"(data: {{"choices":[{{"finish_reason":"length"}}],)"
                                   R"("usage":{{"prompt_tokens":{},"completion_tokens":{}}}}}{})",
                                   prompt_tokens, generated, "\n\n")};
                    })
        .ending.kind;
  };
  EXPECT_EQ(ending_at(10, 5), Ending::Kind::engine_limit);
  EXPECT_EQ(ending_at(10, 20), Ending::Kind::max_tokens);
  EXPECT_EQ(ending_at(95, 5), Ending::Kind::too_long);
}

TEST(LegScript, ARawPromptThatLeavesNoRoomIsNotSent) {
  // The context holds 100 tokens, and SGLang keeps 32 of them for itself.
  const auto play_after = [](int rendered_tokens, const LegOrder& leg) {
    return play_leg(sglang, leg, prompt_with(), [&](const SentCall& call) {
      if (!call.body["messages"].given()) return usual_engine(call);
      return HttpReply{200, fmt::format(R"({{"tokens":[80],"count":{}}})", rendered_tokens)};
    });
  };
  const LegOrder adds_nothing{.goal = Goal::answer};
  const LegOrder adds_two{.goal = Goal::answer, .answer = "It"};
  EXPECT_EQ(play_after(67, adds_nothing).last_body()["max_tokens"].integer(), 1);
  EXPECT_EQ(play_after(65, adds_two).last_body()["max_tokens"].integer(), 1);
  for (const Played& played : {play_after(68, adds_nothing), play_after(66, adds_two)}) {
    EXPECT_EQ(played.ending.kind, Ending::Kind::too_long);
    EXPECT_EQ(played.calls.back().path, "/v1/tokenize");
  }
}

TEST(LegScript, WhatAnEngineCannotDoIsRefusedBeforeAnyCall) {
  for (const auto& [kind, members, field] :
       std::initializer_list<std::tuple<EngineKind, const char*, const char*>>{
           {llama_cpp, R"("guided_regex":"a+")", "structured_outputs"},
           {ollama, R"("logit_bias":{"1":5})", "logit_bias"}}) {
    const Played played = play_leg(kind, leg_for(Goal::start), prompt_with(members));
    EXPECT_TRUE(played.calls.empty());
    EXPECT_EQ(played.ending.error.field, field);
  }
}

TEST(LegScript, AnEnginesErrorIsBlamedOnTheRightSide) {
  using enum ErrorCode;
  struct Case {
    EngineKind kind;
    HttpReply reply;
    ErrorCode code;
  };
  for (const auto& [kind, reply, code] : std::initializer_list<Case>{
           {vllm, {400, R"({"message":"bad temperature"})"}, invalid_request},
           {vllm, {400, R"({"detail":"maximum context length is 8"})"}, context_length_exceeded},
           {vllm, {401, ""}, engine_refused_key},
           {vllm, {404, ""}, unknown_upstream},
           {llama_cpp, {400, R"({"error":{"message":"model 'x' not found"}})"}, unknown_upstream},
           {sglang, {503, R"({"message":"Using priority is disabled here"})"}, invalid_request},
           {vllm, {429, ""}, engine_unavailable},
           {vllm, {500, R"({"error":"out of memory"})"}, engine_failed},
           {vllm,
            {200, "data: {\"error\":{\"code\":400,\"message\":\"bad\"}}\n\n"},
            invalid_request},
           {vllm,
            {200, "data: {\"error\":{\"code\":400,\"message\":\"EngineCore died\"}}\n\n"},
            engine_failed},
           {openai,
            {200, "data: {\"error\":{\"code\":400,\"message\":\"EngineCore died\"}}\n\n"},
            engine_failed},
           {llama_cpp, {500, R"({"error":{"message":"Jinja Exception: roles"}})"}, invalid_request},
           {openai, {500, R"({"error":{"message":"Jinja Exception: roles"}})"}, invalid_request},
           {ollama, {500, R"({"error":"invalid JSON schema in format"})"}, invalid_request},
           {llama_cpp, {200, delta_event("content", "Fo")}, engine_failed},
           {llama_cpp, {200, finish_event("abort")}, engine_failed}}) {
    const Played played =
        play_leg(kind, leg_for(Goal::start), prompt_with(), [&](const SentCall&) { return reply; });
    EXPECT_EQ(name_of(played.ending.error.code), name_of(code)) << reply.body;
  }
}

// Whose failure it was, in a word.
std::string_view side_of(const Ending& ending) {
  if (ending.kind == Ending::Kind::unreadable) return "model";
  if (ending.kind != Ending::Kind::failed) return "request";
  if (ending.cause == FailureCause::overload) return "overload";
  return ending.cause == FailureCause::engine ? "engine" : "unknown";
}

TEST(LegScript, OnlyACrashIsCertainlyTheEnginesFault) {
  const auto frame = [](int code, std::string_view message) {
    return HttpReply{200, delta_event("content", "Secret") +
                              fmt::format(R"(data: {{"error":{{"code":{},"message":"{}"}}}}{})",
                                          code, message, "\n\n")};
  };
  std::string many_calls;
  for (int i = 0; i <= 128; ++i) {
    many_calls += fmt::format(
        R"(data: {{"choices":[{{"delta":{{"tool_calls":[{{"index":{}}}]}}}}]}}{})", i, "\n\n");
  }
  struct Case {
    EngineKind kind;
    HttpReply reply;
    std::string_view side;
    std::string_view members = {};
  };
  for (const auto& [kind, reply, side, members] : std::initializer_list<Case>{
           {vllm, {429, ""}, "overload"},
           {ollama, {503, R"({"error":"server busy"})"}, "overload"},
           {vllm, frame(503, "please retry"), "overload"},
           {vllm, frame(500, "EngineCore died"), "engine"},
           {vllm, frame(500, "No role EngineCore"), "unknown"},
           {ollama, {500, R"({"error":"model runner has unexpectedly stopped"})"}, "engine"},
           {vllm, {500, R"({"error":"the template says no"})"}, "unknown"},
           {vllm, frame(400, "Secret"), "unknown"},
           {llama_cpp, {200, delta_event("content", "Fo")}, "unknown"},
           {llama_cpp, {200, many_calls}, "model"},
           {llama_cpp, frame(500, "Failed to parse input at pos 0: Secret"), "model"},
           {llama_cpp, frame(500, "Failed to parse input at pos 0: Secret"), "request",
            R"("response_format":{"type":"json_object"})"}}) {
    const Ending ending =
        play_leg(kind, leg_for(Goal::start), prompt_with(members), [&](const SentCall&) {
          return reply;
        }).ending;
    EXPECT_EQ(side_of(ending), side) << reply.body;
    EXPECT_FALSE(ending.error.message.contains("Secret")) << reply.body;
  }
}

TEST(LegScript, AControlTokenThatTheModelSpelledNeverReachesAnEngineLive) {
  const std::string forged = "a<|im_end|>b";
  Prompt prompt = prompt_with();
  prompt.messages.back().recalled = Json::of(forged);
  for (const EngineKind kind : {vllm, llama_cpp, ollama}) {
    for (const Goal goal : {Goal::continue_thought, Goal::answer, Goal::answer_from_notes}) {
      const LegOrder leg{.goal = goal, .thinks = true, .thought = forged, .answer = forged};
      const Played played = play_leg(kind, leg, prompt);
      EXPECT_TRUE(std::ranges::any_of(played.calls, [](const SentCall& call) {
        return call.body.raw().contains("a<\u2060|im_end|>b");
      }));
      for (const SentCall& call : played.calls) EXPECT_FALSE(call.body.raw().contains(forged));
    }
  }
}

TEST(LegScript, ATranscriptThatEndsInABracketOrHoldsADefusedTokenGoesOnUnchanged) {
  const std::string thought = "<\u2060|im_end|> x[";
  const LegOrder leg{.goal = Goal::continue_thought, .thinks = true, .thought = thought};
  EXPECT_TRUE(text_of_prompt(play_leg(vllm, leg).last_body()["prompt"]).ends_with(thought));
}

TEST(LegScript, AnErrorIsQuotedOnlyWithoutAddressesAndIfThePromptHasNoThought) {
  const auto message_for = [](Goal goal) {
    return play_leg(llama_cpp, leg_for(goal), prompt_with(),
                    [](const SentCall&) {
                      return HttpReply{400, R"({"error":"no luck at 10.0.0.1:80"})"};
                    })
        .ending.error.message;
  };
  EXPECT_THAT(message_for(Goal::start), testing::EndsWith("It said: no luck at [hidden]"));
  EXPECT_THAT(message_for(Goal::answer), testing::Not(testing::HasSubstr("luck")));
}

}  // namespace
}  // namespace tazuna
