// What each adapter's probe learns from a template, and what the survey learns of an engine.

#include <gtest/gtest.h>

#include "base/wire/json_writer.hpp"
#include "formats/engine/adapter.hpp"
#include "formats/engine/survey.hpp"
#include "support/scripts.hpp"

namespace tazuna {
namespace {

// A chat template, reduced to the ways in which real ones differ.
struct Template {
  bool opens_thought = false;
  bool renders_fields = true;  // a message's thought and calls
  bool strips_inline_thought = false;
  bool refuses_tool_results = false;
  bool needs_short_ids = false;
  bool refuses_thoughts = false;

  std::string message(const Json& it) const {
    std::string thought(it["reasoning_content"].text());
    thought += it["thinking"].text();
    std::string_view text = it["content"].text();
    if (strips_inline_thought) text = text_after(text, "</think>").value_or(text);
    if (!renders_fields) return std::string(text);
    return (thought.empty() ? "" : "<think>\n" + thought + "\n</think>\n\n") + std::string(text) +
           std::string(it["tool_calls"].raw());
  }

  std::optional<std::string> render(const Json& body) const {
    const bool thinks = body["think"].boolean() != false &&
                        body["chat_template_kwargs"]["enable_thinking"].boolean() != false;
    std::string prompt;
    const std::vector<Json> messages = body["messages"].children();
    for (const Json& it : messages) {
      if (it["role"].text() == "tool" && refuses_tool_results) return std::nullopt;
      if (refuses_thoughts && message(it).contains(probe_word::thought)) return std::nullopt;
      if (needs_short_ids && it["tool_call_id"].given() && it["tool_call_id"].text().size() != 9) {
        return std::nullopt;
      }
      prompt += fmt::format("[{}]", it["role"].text());
      const std::string_view goes_on = body["continue_final_message"].text();
      if (&it != &messages.back() || goes_on.empty()) {
        prompt += message(it);
        continue;
      }
      prompt += fmt::format("<think>\n{}", it["reasoning_content"].text());  // as llama.cpp does
      if (goes_on == "content") prompt += fmt::format("\n</think>\n\n{}", it["content"].text());
    }
    if (messages.back()["role"].text() == "assistant") return prompt;
    if (!thinks) return prompt + "[assistant]<think>\n\n</think>\n";
    return prompt + (opens_thought ? "[assistant]<think>\n" : "[assistant]");
  }
};

// A token is one byte here.
HttpReply reply_about_tokens(const std::string& text, const Json& ids_to_read) {
  JsonArray ids;
  for (const char byte : text) ids.raw(std::to_string(byte));
  std::string read = text;
  for (const Json& id : ids_to_read.children()) read += static_cast<char>(*id.integer());
  return {200, JsonObject()
                   .text("prompt", read)
                   .text("text", read)
                   .raw("tokens", ids.close())
                   .raw("_debug_info", JsonObject().text("rendered_template", text).close())
                   .close()};
}

std::unique_ptr<Probe> probed(EngineKind kind, const Template& chat_template) {
  auto probe = std::make_unique<Probe>(adapter_for(kind).examine, "m");
  play(*probe, [&](const SentCall& call) -> HttpReply {
    if (call.path == "/api/show") return {200, R"({"capabilities":["thinking","tools"]})"};
    if (call.path == "/api/ps")
      return {200, R"({"models":[{"name":"m:latest","context_length":64}]})"};
    if (!call.body["messages"].given()) {
      return reply_about_tokens(std::string(call.body["prompt"].text()), call.body["tokens"]);
    }
    const auto prompt = chat_template.render(call.body);
    if (!prompt) return {500, R"({"error":"the template raised an error"})"};
    return reply_about_tokens(*prompt, {});
  });
  return probe;
}

class Probes : public testing::TestWithParam<EngineKind> {};

TEST_P(Probes, FindThatAThoughtCanBeContinuedAndWhichBlanksSurroundIt) {
  const ProbedCapabilities found = probed(GetParam(), {.opens_thought = true})->probed();
  EXPECT_TRUE(found.continues_thought && found.continues_answer);
  EXPECT_EQ(found.form, GetParam() == EngineKind::sglang ? PrefillForm::none : PrefillForm::fields);
  EXPECT_EQ(found.blanks.after_open, "\n");
  EXPECT_EQ(found.format.blanks.before_answer, "\n\n");
  EXPECT_EQ(found.history, HistoryForms());
  EXPECT_EQ(found.context_size,
            GetParam() == EngineKind::ollama ? std::optional(64) : std::nullopt);
}

TEST_P(Probes, FindWhatATemplateDropsOfAToolRound) {
  using enum HistoryForm;
  Template forgetful{.opens_thought = true, .renders_fields = false};
  EXPECT_EQ(probed(GetParam(), forgetful)->probed().history,
            (HistoryForms{.calls = inline_text, .thoughts = inline_text}));
  forgetful.strips_inline_thought = true;
  EXPECT_EQ(probed(GetParam(), forgetful)->probed().history.thoughts, before_result);
}

TEST_P(Probes, FindThatCallIdsMustBeShort) {
  for (const bool refuses_thoughts : {false, true}) {
    const Template mistral = {.needs_short_ids = true, .refuses_thoughts = refuses_thoughts};
    EXPECT_EQ(probed(GetParam(), mistral)->probed().history.call_ids, CallIdForm::nine_characters);
  }
}

TEST_P(Probes, TakeATemplateThatRefusesToolsForNoTrouble) {
  const auto probe = probed(GetParam(), {.refuses_tool_results = true});
  EXPECT_EQ(probe->outcome(), Probe::Outcome::reliable);
  EXPECT_EQ(probe->probed().history, HistoryForms());
}

TEST_P(Probes, LearnNothingFromAnEngineThatDoesNotRender) {
  const auto probe = std::make_unique<Probe>(adapter_for(GetParam()).examine, "m");
  play(*probe, [](const SentCall&) { return HttpReply{404, ""}; });
  EXPECT_FALSE(probe->probed().continues_thought || probe->probed().continues_answer);
}

INSTANTIATE_TEST_SUITE_P(Engine, Probes,
                         testing::Values(EngineKind::vllm, EngineKind::llama_cpp,
                                         EngineKind::ollama, EngineKind::sglang));

// As in "vllm, 16 slots", or the error's code.
std::string surveyed(const ByName<HttpReply>& replies, const EngineSettings& engine = {},
                     std::optional<EngineKind> before = {}) {
  Survey survey(engine, before);
  play(survey, [&](const SentCall& call) {
    return replies.contains(call.path) ? replies.at(call.path) : HttpReply{404, ""};
  });
  const auto& facts = survey.facts();
  if (!facts) return std::string(name_of(facts.error().code));
  return fmt::format("{}, {} slots, context {}", engine_kind_names.of(facts->kind), facts->slots,
                     facts->context_of("m").value_or(0));
}

std::pair<std::string, HttpReply> models_of(std::string_view owner, std::string_view more = "") {
  return {"/v1/models",
          {200, fmt::format(R"({{"data":[{{"id":"m","owned_by":"{}"{}}}]}})", owner, more)}};
}

TEST(Survey, RecognisesEachKind) {
  EXPECT_EQ(surveyed({models_of("vllm", R"(,"max_model_len":99)")}), "vllm, 16 slots, context 99");
  EXPECT_EQ(surveyed({models_of("llamacpp", R"(,"meta":{"n_ctx":99})"),
                      {"/props", {200, R"({"total_slots":3})"}}}),
            "llama.cpp, 3 slots, context 99");
  EXPECT_EQ(surveyed({models_of("library"), {"/api/version", {200, R"({"version":"0.24"})"}}}),
            "ollama, 1 slots, context 0");
  EXPECT_EQ(surveyed({models_of("library")}, {}, EngineKind::ollama), "ollama, 1 slots, context 0");
  EXPECT_EQ(surveyed({models_of("sglang", R"(,"max_model_len":99)")}),
            "sglang, 16 slots, context 99");
  EXPECT_EQ(surveyed({models_of("someone")}), "openai, 4 slots, context 0");
}

EngineFacts facts_from(const ByName<HttpReply>& replies) {
  const EngineSettings engine;
  Survey survey(engine, std::nullopt);
  play(survey, [&](const SentCall& call) {
    return replies.contains(call.path) ? replies.at(call.path) : HttpReply{404, ""};
  });
  return survey.facts().value();
}

TEST(Survey, IsNotSureOfAKindThatAnErrorMayHaveHidden) {
  EXPECT_TRUE(facts_from({models_of("library")}).kind_is_sure);
  EXPECT_FALSE(facts_from({models_of("library"), {"/api/version", {502, ""}}}).kind_is_sure);
}

TEST(Survey, GivesALoraAdapterTheContextOfItsBase) {
  const EngineFacts facts =
      facts_from({{"/v1/models",
                   {200, R"({"data":[{"id":"base","owned_by":"vllm","max_model_len":99},)"
                         R"({"id":"tuned","parent":"base","max_model_len":null}]})"}}});
  EXPECT_EQ(facts.context_of("tuned"), 99);
  EXPECT_EQ(facts.context_of("base:tuned"), 99);
}

TEST(Survey, AsksARouterAboutEachModelWithoutLoadingIt) {
  ByName<HttpReply> replies = {models_of("llamacpp"), {"/props", {200, R"({"role":"router"})"}}};
  EXPECT_TRUE(facts_from(replies).is_router);
  const EngineSettings server{.name = "", .url = {}, .only_upstream = "m"};
  EXPECT_EQ(surveyed(replies, server), "llama.cpp, 1 slots, context 0");
  replies["/props?autoload=false&model=m"] = {200, R"({"total_slots":3})"};
  EXPECT_EQ(surveyed(replies, server), "llama.cpp, 3 slots, context 0");
}

TEST(Survey, NoticesOtherWeightsUnderTheSameName) {
  const auto llama = [](std::string_view file) {
    return facts_from({models_of("llamacpp", R"(,"meta":{"size":1})"),
                       {"/props", {200, fmt::format(R"({{"model_path":"{}"}})", file)}}});
  };
  const auto vllm = [](std::string_view root) {
    return facts_from({models_of("vllm", fmt::format(R"(,"root":"{}")", root))});
  };
  EXPECT_EQ(llama("a").models_replaced_since(llama("a")).size(), 0U);
  EXPECT_EQ(llama("b").models_replaced_since(llama("a")).size(), 1U);
  EXPECT_EQ(vllm("b").models_replaced_since(vllm("a")).size(), 1U);
}

TEST(ProbeOutcome, NothingLastingIsLearnedFromARefusedKeyOrAnOverload) {
  using enum Probe::Outcome;
  for (const auto& [status, outcome] : {std::pair{404, reliable},
                                        {401, unreliable},
                                        {403, unreliable},
                                        {500, unreliable},
                                        {429, turned_away},
                                        {503, turned_away}}) {
    const auto probe = std::make_unique<Probe>(vllm_adapter.examine, "m");
    play(*probe, [&](const SentCall&) { return HttpReply{status, ""}; });
    EXPECT_EQ(probe->outcome(), outcome) << status;
  }
}

TEST(Survey, TheConfigurationOutweighsWhatTheEngineSays) {
  EXPECT_EQ(surveyed({models_of("vllm"), {"/props", {200, R"({"total_slots":3})"}}},
                     {.name = "", .url = {}, .kind = EngineKind::llama_cpp, .slots = 7}),
            "llama.cpp, 7 slots, context 0");
}

TEST(Survey, TellsARefusedKeyFromAnEngineThatIsDown) {
  EXPECT_EQ(surveyed({{"/v1/models", {401, ""}}}), "engine_refused_key");
  EXPECT_EQ(surveyed({{"/v1/models", {503, ""}}}), "engine_unavailable");
  EXPECT_EQ(surveyed({models_of("llamacpp"), {"/props", {401, ""}}}), "engine_refused_key");
  EXPECT_EQ(surveyed({models_of("vllm"), {"/health", {503, ""}}}), "engine_unavailable");
  EXPECT_EQ(surveyed({models_of("vllm"), {"/health", {403, ""}}}), "vllm, 16 slots, context 0");
}

}  // namespace
}  // namespace tazuna
