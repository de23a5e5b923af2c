#include "app/doctor/checkup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/doctor/blocking_engine_client.hpp"
#include "formats/dialect/dialect.hpp"

namespace tazuna {
namespace {

// Enough to load a model, and for a short thought to end.
constexpr Duration max_test_time = std::chrono::minutes(2);
constexpr Tokens max_test_tokens = 512;
constexpr Tokens max_continuation_tokens = 32;

constexpr std::string_view chat_route = "/v1/chat/completions";
constexpr std::string_view half_thought = "The user wants a sum. To find it, I";

Prompt test_prompt(std::string_view path, std::string_view members) {
  return Prompt(dialect_at(path)->parse(fmt::format(R"({{"model":"m",{}}})", members)).value());
}

Prompt sum_prompt() {
  return test_prompt(chat_route, R"("messages":[{"role":"user","content":"What is 2 + 3?"}])");
}

Prompt tool_prompt() {
  return test_prompt(chat_route, fmt::format(R"(
      "messages":[{{"role":"user","content":"Call the {0} tool, with q set to abc."}}],
      "tools":[{{"type":"function","function":{{"name":"{0}","description":"Looks up a word.",
        "parameters":{{"type":"object","properties":{{"q":{{"type":"string"}}}}}}}}}}])",
                                             test_tool));
}

LegContext context_with(const LegContext& context, const Prompt& prompt) {
  return {.prompt = prompt,
          .engine = context.engine,
          .upstream = context.upstream,
          .probed = context.probed,
          .context_size = context.context_size,
          .kind = context.kind};
}

TestResult run_test(BlockingEngineClient& client, const LegContext& context, const LegOrder& leg,
                    std::string chat_path = {}) {
  TestRequest test(context, leg);
  test.divert_chat(std::move(chat_path));
  return test.result(client.run(test, max_test_time));
}

// Learns the job's abilities as the gateway does, and then asks its question.
TestResult probe_and_ask(BlockingEngineClient& client, LegContext& context,
                         const ModelSettings& model) {
  Probe probe(adapter_for(context.kind).examine, context.upstream, model.reasoning);
  if (auto fault = client.run(probe, max_test_time)) return {.failure = std::move(fault)};
  if (probe.outcome() == Probe::Outcome::turned_away) {
    return {.failure =
                Error{ErrorCode::engine_unavailable, "It is overloaded, asleep or loading."}};
  }
  context.probed = probe.probed();
  if (!context.context_size) context.context_size = context.probed.context_size;
  return run_test(client, context, {.thinks = true, .max_tokens = max_test_tokens});
}

// The configuration does not say which models are not for chat.
std::optional<Route> route_besides_chat(BlockingEngineClient& client, const LegContext& context) {
  for (const Prompt& prompt : {test_prompt("/v1/embeddings", R"("input":"a")"),
                               test_prompt("/v1/rerank", R"("query":"a","documents":["a"])")}) {
    if (!run_test(client, context_with(context, prompt), {}).failure) return prompt.route;
  }
  return std::nullopt;
}

std::optional<TestResult> try_continuing(BlockingEngineClient& client, const LegContext& context) {
  if (!leg_capabilities(context).continues_thought) return std::nullopt;
  return run_test(client, context,
                  {.goal = Goal::continue_thought,
                   .thinks = true,
                   .thought = std::string(half_thought),
                   .max_tokens = max_continuation_tokens,
                   .thought_lead = "\n"});
}

TestResult try_calling(BlockingEngineClient& client, const LegContext& context) {
  const Prompt prompt = tool_prompt();
  const LegContext with_tool = context_with(context, prompt);
  const LegCapabilities can = leg_capabilities(with_tool);
  const bool skips_thought = can.thinks_when_off && can.closes_thought;
  LegOrder leg{.goal = skips_thought ? Goal::answer : Goal::start,
               .max_tokens = max_test_tokens,
               .has_empty_thought = skips_thought};
  TestResult first = run_test(client, with_tool, leg);
  if (first.failure || made_test_call(first) || wrote_test_call(first)) return first;
  // A turn gets this second try too, since a streaming parser can damage a call.
  leg.redo = true;
  return run_test(client, with_tool, leg);
}

Finding try_without_key(LegContext context) {
  // With its abilities a leg may go on to other routes, which have other rules.
  context.probed = {.format = {.thinking = context.probed.format.thinking}};
  EngineSettings keyless = context.engine;
  keyless.key.clear();
  BlockingEngineClient client(std::move(keyless));
  const LegOrder leg{.max_tokens = 1};
  const TestResult usual = run_test(client, context, leg);
  std::optional<TestResult> by_other_path;
  if (const auto path = adapter_for(context.kind).keyless_chat_path;
      !path.empty() && usual.failure) {
    by_other_path = run_test(client, context, leg, std::string(path));
  }
  return assess_key(context, usual, by_other_path);
}

// Returns whether it chats.
bool check_model(BlockingEngineClient& client, LegContext& context, const ModelSettings& model,
                 const EngineFacts& facts, const ModelNeeds& needs, const OnFinding& report) {
  const TestResult asked = probe_and_ask(client, context, model);
  const bool refused = asked.failure && asked.failure->code != ErrorCode::queue_timeout;
  if (const auto route = refused ? route_besides_chat(client, context) : std::nullopt) {
    report(model.name, "answer", assess_other_route(*route, *asked.failure));
    return false;
  }
  const Finding answer = assess_answer(context, model, facts, asked);
  report(model.name, "answer", answer);
  if (answer.status != Finding::Status::ok) return false;

  report(model.name, "reasoning", assess_reasoning(context, asked));
  report(model.name, "format", assess_format(context, model, asked));
  if (!asked.thought.empty()) {
    report(model.name, "continuation",
           assess_continuation(context, try_continuing(client, context)));
  }
  report(model.name, "tools",
         assess_tools(context, needs, try_calling(client, context), !asked.thought.empty()));
  report(model.name, "context", assess_context(context, needs));
  return true;
}

}  // namespace

void check_up(const Settings& settings, const EngineSettings& engine, const OnFinding& report) {
  BlockingEngineClient client(engine);
  const Result<EngineFacts> facts = client.survey();
  report({}, "reachable", assess_survey(engine, facts));
  if (!facts) return;

  const Prompt prompt = sum_prompt();
  std::optional<Finding> key;
  for (const auto& [name, model] : settings.models) {
    if (std::ranges::count(model.engines, engine.name) == 0) continue;
    LegContext context{.prompt = prompt,
                       .engine = engine,
                       .upstream = model.upstream,
                       .context_size = facts->context_of(model.upstream),
                       .kind = facts->kind};
    const bool chats =
        check_model(client, context, model, *facts, needs_of(settings, name), report);
    if (chats && !key) key = try_without_key(context);
  }
  report(
      {}, "key",
      key.value_or(Finding{Finding::Status::unknown, "Not tested, since no model on it chats."}));
}

}  // namespace tazuna
