#include <ranges>

#include "base/util/text.hpp"
#include "base/wire/sse.hpp"
#include "core/policy/planner.hpp"
#include "core/session/session.hpp"
#include "core/turn/planning.hpp"
#include "core/turn/text_turn.hpp"
#include "formats/clients/continue_dev.hpp"
#include "formats/clients/known_clients.hpp"
#include "formats/config/load.hpp"
#include "formats/dialect/dialect.hpp"
#include "formats/engine/adapter.hpp"
#include "formats/engine/survey.hpp"
#include "targets.hpp"

namespace tazuna::fuzz {
namespace {

constexpr int max_calls = 8;

const Settings& settings() {
  static const Settings it = load_settings(R"(
      engines: {gpu: {url: "http://127.0.0.1:1", pass_fields: [extra]}}
      models: {m: {engines: gpu}}
      profiles:
        p:
          thinking: {budget: 10, max: 20}
          session: {keep_history: true}
          tools: {other: allow, read: allow, network: on_request, lock_after_web: true})",
                                           "", {})
                                 .value();
  return it;
}

void write_reply(const Dialect& dialect, const Request& request, const Output& output,
                 const Tally& tally) {
  const ReplyHead head{request, "id", 0, "m"};
  const auto writer = dialect.writer(head);
  if (!request.stream) {
    require_json(writer->whole(output, Finish::stop, tally));
    return;
  }
  std::string stream = writer->begin(tally);
  stream += writer->events(output);
  stream += writer->end(Finish::stop, tally);
  if (dialect.path.starts_with("/api/")) {
    for (const auto line : std::views::split(trim_end(stream), '\n')) {
      require_json(std::string_view(line.begin(), line.end()));
    }
    return;
  }
  SseReader events;
  events.feed(stream);
  while (const auto event = events.next()) {
    if (*event != "[DONE]") require_json(*event);
  }
}

// Every call gets the same reply.
void answer_calls(Script& script, int status, std::string_view reply, std::size_t piece_bytes) {
  for (int calls = 0; calls < max_calls; ++calls) {
    const auto call = script.next_call();
    if (!call) return;
    if (!call->body.empty()) require_json(call->body);
    if (!call->streamed || status != 200) {
      script.on_reply({status, std::string(reply)});
      continue;
    }
    bool wants_more = true;
    for (std::size_t at = 0; at < reply.size() && wants_more; at += piece_bytes) {
      wants_more = script.on_stream(reply.substr(at, piece_bytes));
    }
    if (wants_more) script.on_stream_end();
  }
}

LegContext context_for(const Prompt& prompt, EngineKind kind, unsigned choice) {
  const ProbedCapabilities probed{.writes_markers = (choice & 1U) != 0,
                                  .continues_thought = (choice & 1U) != 0,
                                  .continues_answer = true,
                                  .form = static_cast<PrefillForm>((choice >> 1U) & 3U),
                                  .context_size = 4096,
                                  .may_be_asked_to_think = true};
  return {.prompt = prompt,
          .engine = settings().engines.at("gpu"),
          .upstream = "m",
          .probed = probed,
          .kind = kind};
}

}  // namespace

void fuzz_request(std::string_view path, std::string_view body) {
  const Dialect& dialect = *dialect_at(path);
  auto request = dialect.parse(std::string(body));
  if (!request) {
    require_json(dialect.error_body(request.error()));
    return;
  }
  const Profile& profile = settings().profiles.at("p");
  request->model = "m";
  request->client = &client_of(*request, [](std::string_view) { return std::string_view(); });
  if (continue_dev::check_set_up(*request) || check_access(settings(), profile, *request)) return;

  const bool is_chat = request->route == Route::chat;
  const Prompt asked(*request);
  IntentReading reading;
  if (is_chat) {
    reading = IntentReading::of(settings(), asked);
    reading.apply_rules(settings(), profile, asked);
  }
  auto planned = plan_turn(settings(), profile, "u", asked, reading);
  if (!planned) return;
  complete_plan(*planned, profile, reading.consent.intent, {});
  Prompt& prompt = planned->prompt;
  if (is_chat) {
    Sessions sessions;
    Session session(sessions, "u", profile, {.id = "s", .is_own_header = true});
    session.remember(prompt, "id", {"So", "Hi", {}}, 0);
    session.add_history(prompt, 0);
    session.add_thoughts(prompt, {}, 0);
    write_reply(dialect, *request, {"So", "Hi", {{"f", "{}"}}}, {});
  }
  for (const Adapter* adapter : all_adapters()) {
    const LegContext context =
        context_for(prompt, adapter->kind, static_cast<unsigned>(body.size()));
    const LegOrder leg{.thinks = planned->plan.thinks};
    if (!prompt.only_counts) {
      answer_calls(*leg_script(context, leg), 500, "", 1);
    } else if (adapter->count_prompt) {
      answer_calls(*adapter->count_prompt(context, leg), 500, "", 1);
    }
  }
}

void fuzz_stream(EngineKind kind, std::string_view input) {
  static const Dialect& dialect = *dialect_at("/v1/chat/completions");
  static const Request request =
      dialect
          .parse(R"({"model":"m","stream":true,"logprobs":true,"stop":["END"],)"
                 R"("messages":[{"role":"user","content":"Hi"}],)"
                 R"("tools":[{"type":"function","function":{"name":"f"}}]})")
          .value();
  if (input.empty()) return;
  const unsigned choice = static_cast<unsigned char>(input[0]);
  const int status = (choice & 0x80U) == 0 ? 200 : 400;
  const std::size_t piece_bytes = std::size_t{1} << (3 * ((choice >> 3U) & 3U));
  input.remove_prefix(1);

  const Adapter& adapter = adapter_for(kind);
  const Prompt prompt(request);
  const LegContext context = context_for(prompt, kind, choice);
  Survey survey(context.engine, kind);
  answer_calls(survey, status, input, piece_bytes);
  Probe probe(adapter.examine, "m");
  answer_calls(probe, status, input, piece_bytes);

  TextTurn turn({.models = {{"m", "Enough."}},
                 .thinks = true,
                 .shows_thought = true,
                 .first_grant = 10,
                 .ceiling = 20,
                 .breaks_loops = true,
                 .guards = {.callable = {{"f"}}}},
                prompt);
  for (int legs = 0; legs < max_calls && !turn.is_over(); ++legs) {
    auto leg = turn.begin_leg({"gpu", "m", leg_capabilities(context), context.probed.format});
    if (!leg) break;
    const auto script = adapter.leg(context, *std::move(leg));
    answer_calls(*script, status, input, piece_bytes);
    if (script->next_call()) break;
    turn.on_usage(script->usage());
    for (Delta& delta : script->take_deltas()) turn.on_delta(std::move(delta));
    turn.on_ending(script->take_ending());
    turn.check_now();
  }
  write_reply(dialect, request, turn.take_output(SIZE_MAX), turn.tally());
  require_json(dialect.error_body(turn.error()));
}

}  // namespace tazuna::fuzz
