#include "app/doctor/checkup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/doctor/blocking_engine_client.hpp"
#include "formats/dialect/dialect.hpp"

namespace tazuna {
namespace {

// Enough to load a model, and for a short thought to end.
constexpr Duration max_trial_time = std::chrono::minutes(2);
constexpr Tokens max_trial_tokens = 512;
constexpr Tokens max_continuation_tokens = 32;

constexpr std::string_view chat_route = "/v1/chat/completions";
constexpr std::string_view half_thought = "The user wants a sum. To find it, I";

Request trial_request(std::string_view path, std::string_view members) {
  return dialect_at(path)->parse(fmt::format(R"({{"model":"m",{}}})", members)).value();
}

Request sum_request() {
  return trial_request(chat_route, R"("messages":[{"role":"user","content":"What is 2 + 3?"}])");
}

Request tool_request() {
  return trial_request(chat_route, fmt::format(R"(
      "messages":[{{"role":"user","content":"Call the {0} tool, with q set to abc."}}],
      "tools":[{{"type":"function","function":{{"name":"{0}","description":"Looks up a word.",
        "parameters":{{"type":"object","properties":{{"q":{{"type":"string"}}}}}}}}}}])",
                                               trial_tool));
}

Job job_with(const Job& job, const Request& request) {
  return {.request = request,
          .engine = job.engine,
          .upstream = job.upstream,
          .abilities = job.abilities,
          .context = job.context,
          .kind = job.kind};
}

TrialResult run_trial(EngineLine& line, const Job& job, const Leg& leg,
                      std::string chat_path = {}) {
  Trial trial(job, leg);
  trial.divert_chat(std::move(chat_path));
  return trial.result(line.run(trial, max_trial_time));
}

// Learns the job's abilities as the gateway does, and then asks its question.
TrialResult probe_and_ask(EngineLine& line, Job& job) {
  const auto probe = adapter_for(job.kind).probe(job.upstream);
  if (auto fault = line.run(*probe, max_trial_time)) return {.failure = std::move(fault)};
  if (probe->worst_status() > 500) {
    return {.failure = Error{ErrorCode::engine_unavailable,
                             fmt::format("It replied with status {}.", probe->worst_status())}};
  }
  job.abilities = probe->abilities();
  if (job.abilities.context) job.context = job.abilities.context;
  return run_trial(line, job, {.thinks = true, .max_tokens = max_trial_tokens});
}

// The configuration does not say which models are not for chat.
std::optional<Route> route_besides_chat(EngineLine& line, const Job& job) {
  for (const Request& request : {trial_request("/v1/embeddings", R"("input":"a")"),
                                 trial_request("/v1/rerank", R"("query":"a","documents":["a"])")}) {
    if (!run_trial(line, job_with(job, request), {}).failure) return request.route;
  }
  return std::nullopt;
}

std::optional<TrialResult> try_continuing(EngineLine& line, const Job& job) {
  if (!adapter_for(job.kind).reach(job).continues_thought) return std::nullopt;
  return run_trial(line, job,
                   {.goal = Goal::continue_thought,
                    .thinks = true,
                    .thought = std::string(half_thought),
                    .max_tokens = max_continuation_tokens,
                    .thought_lead = "\n"});
}

TrialResult try_calling(EngineLine& line, const Job& job) {
  const Request request = tool_request();
  const Job with_tool = job_with(job, request);
  TrialResult first = run_trial(line, with_tool, {.max_tokens = max_trial_tokens});
  if (first.failure || made_trial_call(first) || wrote_trial_call(first)) return first;
  // A turn gets this second try too, since a streaming parser can damage a call.
  return run_trial(line, with_tool, {.max_tokens = max_trial_tokens, .redo = true});
}

Finding try_without_key(Job job) {
  job.abilities = {};  // With them a leg may go on to other routes, which have other rules.
  EngineSettings keyless = job.engine;
  keyless.key.clear();
  EngineLine line(std::move(keyless));
  const Leg leg{.max_tokens = 1};
  const TrialResult usual = run_trial(line, job, leg);
  std::optional<TrialResult> invocation;
  if (job.kind == EngineKind::vllm && usual.failure) {
    invocation = run_trial(line, job, leg, "/invocations");
  }
  return judge_key(job, usual, invocation);
}

// Returns whether it chats.
bool check_model(EngineLine& line, Job& job, const ModelSettings& model, const EngineFacts& facts,
                 const ModelNeeds& needs, const OnFinding& report) {
  const TrialResult asked = probe_and_ask(line, job);
  const bool refused = asked.failure && asked.failure->code != ErrorCode::queue_timeout;
  if (const auto route = refused ? route_besides_chat(line, job) : std::nullopt) {
    report(model.name, "answer", judge_other_route(*route, *asked.failure));
    return false;
  }
  const Finding answer = judge_answer(job, model, facts, asked);
  report(model.name, "answer", answer);
  if (answer.status != Finding::Status::ok) return false;

  report(model.name, "reasoning", judge_reasoning(job, asked));
  if (!asked.thought.empty()) {
    report(model.name, "continuation", judge_continuation(job, try_continuing(line, job)));
  }
  report(model.name, "tools",
         judge_tools(job, needs, try_calling(line, job), !asked.thought.empty()));
  report(model.name, "context", judge_context(job, needs));
  return true;
}

}  // namespace

void check_up(const Settings& settings, const EngineSettings& engine, const OnFinding& report) {
  EngineLine line(engine);
  const Result<EngineFacts> facts = line.survey();
  report({}, "reachable", judge_survey(engine, facts));
  if (!facts) return;

  const Request request = sum_request();
  std::optional<Finding> key;
  for (const auto& [name, model] : settings.models) {
    if (std::ranges::count(model.engines, engine.name) == 0) continue;
    Job job{.request = request,
            .engine = engine,
            .upstream = model.upstream,
            .context = facts->context_of(model.upstream),
            .kind = facts->kind};
    const bool chats = check_model(line, job, model, *facts, needs_of(settings, name), report);
    if (chats && !key) key = try_without_key(job);
  }
  report(
      {}, "key",
      key.value_or(Finding{Finding::Status::unknown, "Not tested, since no model on it chats."}));
}

}  // namespace tazuna
