// vLLM. Its chat route cannot resume an open thought: it closes it, doubles the marker or loses it.
// So a continued leg goes over /v1/completions. Tools, JSON formats and images need the chat route
// again once the thought is closed. That takes the prompt's ids, or in older versions a final
// assistant message.

#include <utility>

#include "base/util/text.hpp"
#include "formats/engine/chat_body.hpp"
#include "formats/engine/engine_error.hpp"
#include "formats/engine/token_continuation.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna {
namespace {

constexpr TokenRoutes vllm_routes = {
    .tokenize = "/tokenize",
    .detokenize = "/detokenize",
    .text_member = "prompt",
    .drops_special_tokens = false,
    .streams_token_ids = true,
    // The field is made for the decoding half of a split deployment.
    .add_prompt_ids = [](JsonObject& body, std::string_view ids) {
      body.raw("kv_transfer_params", JsonObject().raw("prompt_token_ids", ids).close());
    }};

// A final assistant message with a closed thought.
std::string vllm_prefill(PrefillForm form, const LegOrder& leg, const ReasoningFormat& format) {
  if (form != PrefillForm::inline_tags || (leg.thought.empty() && !leg.has_empty_thought)) {
    return prefill_in_fields(leg.has_empty_thought ? "\n" : trim(leg.thought, "\n"),
                             trim_end(leg.answer));
  }
  // With no answer yet it ends right at the tag: vLLM 0.10.2 keeps the first chunk from its tool
  // parser, and this way that chunk is the blank line.
  const std::string text = format.open + text_after_open(leg, format, Reply::answer_or_call);
  return prefill_in_fields("", trim_end(text));
}

void add_vllm_continuation(JsonObject& body) {
  body.boolean("add_generation_prompt", false).boolean("continue_final_message", true);
}

ProbedCapabilities examine_vllm(ProbeCalls& calls, const std::string& upstream,
                                const ReasoningSettings& configured) {
  TokenProbe probe(calls, vllm_routes, upstream);
  ProbedCapabilities found = probe.examine(configured);
  if (!found.format.is_known()) return found;
  const Conversation question = one_question(found.format.thinking.on);
  const LegOrder leg{
      .goal = Goal::answer, .thought = std::string(probe_word::thought), .thought_lead = "\n"};
  for (const PrefillForm form : {PrefillForm::fields, PrefillForm::inline_tags}) {
    JsonObject body;
    body.raw("messages", messages_json(question.messages, vllm_prefill(form, leg, found.format)));
    add_template_arguments(body, question.arguments, found.takes_effort_field);
    add_vllm_continuation(body);
    if (found.format.ends_in_closed_thought(probe.prompt_of(std::move(body)), leg.thought)) {
      found.form = form;
      break;
    }
  }
  return found;
}

// 0.10.2 reports the death of its engine inside a stream with code 400.
Blame vllm_blame(std::string_view message) {
  return begins_with(message, {"enginecore"}) ? Blame::engine : Blame::by_status;
}

// Each version reads one of the two spellings.
bool add_vllm_constraint(JsonObject& body, const Constraint& form) {
  body.forward("guided_" + form.kind, form.value)
      .raw("structured_outputs", JsonObject().forward(form.kind, form.value).close());
  return true;
}

class VllmLeg final : public TokenContinuation {
 public:
  VllmLeg(const LegContext& for_context, LegOrder order)
      : TokenContinuation(for_context, std::move(order), vllm_routes) {}

  void on_reply(const HttpReply& reply) override {
    if (reply.status != 400 || !give_up_refused_field(reply.body)) {
      TokenContinuation::on_reply(reply);
    }
  }

 private:
  JsonObject base_body() override {
    JsonObject body = generation_body(context());
    // The lowest goes first. Normal is 0, as for requests past the gateway, and so is not sent.
    if (sends_priority_) body.number("priority", context().priority == Priority::batch ? 1 : -1);
    if (sends_salt_) body.text("cache_salt", context().cache_salt);
    return body;
  }

  // Most builds ignore a priority or a cache salt that they are not set up for. Some refuse it.
  bool give_up_refused_field(const std::string& refusal) {
    const std::string words = lowercase(message_of(Json::parse_or_absent(refusal)));
    if (sends_priority_ && words.contains("priority scheduling")) {
      sends_priority_ = false;
    } else if (sends_salt_ && words.contains("'cache_salt' is not supported")) {
      sends_salt_ = false;
    } else {
      return false;
    }
    return true;
  }

  HttpCall chat_call_with(std::string_view ids) override {
    // The streaming tool parser of 0.10.2 damages a call whose tokens arrive several at a time.
    const bool only_answers = leg().goal == Goal::answer || !leg().thinks;
    streamed_ = !leg().redo || !only_answers || prompt().tools.empty();

    Expectation expectation = streamed_ ? chat_expectation() : usual_expectation();
    const bool continues_message = ids.empty() && prefills_answer();
    JsonObject body = chat_body(
        ids, continues_message ? vllm_prefill(context().probed.form, leg(), format()) : "");
    if (continues_message) {
      expectation.answer_overlap = trailing_blanks(leg().answer);
      add_vllm_continuation(body);
    }
    // Parsers drop a second closing marker, which would show that the model had thought on.
    if (!ids.empty() && leg().answer.empty() && context().probed.close_id) {
      expectation.close_id = context().probed.close_id;
      body.boolean("return_token_ids", true);
    }
    return generate("/v1/chat/completions", body, std::move(expectation), streamed_);
  }

  void on_output_end(const StreamReader& reader) override {
    if (!streamed_ && leg().goal == Goal::answer && !reader.saw_answer()) {
      leg().redo = false;  // Unless it streams, the deepseek_r1 parser takes a call for thought.
    } else if (!reader.halted()) {
      end(checked(reader));
    } else {
      TokenContinuation::on_output_end(reader);
    }
  }

  // When a limit cuts a streamed call, 0.10.2 closes the JSON itself and says "tool_calls". The
  // text that it adds comes with the finish reason, where an end-of-turn token brings none.
  Ending checked(const StreamReader& reader) const {
    Ending ending = reader.ending();
    const bool is_old =
        !context().probed.takes_prompt_ids && context().probed.form != PrefillForm::fields;
    const bool suspect = is_old && reader.finished_inside_call() &&
                         prompt().tool_choice.kind == ToolChoice::Kind::automatic;
    if (streamed_ && suspect && !ending.calls.empty()) ending.calls.back().arguments.clear();
    return ending;
  }

  bool streamed_ = true;
  bool sends_priority_ = context().priority != Priority::normal;
  bool sends_salt_ = !context().cache_salt.empty();
};

constexpr Fixes vllm_fixes = {
    .reasoning =
        "Start vLLM with the model's --reasoning-parser, such as qwen3, or deepseek_r1 "
        "if its template opens the thought itself.",
    .continuation = "Let the gateway reach /tokenize, /detokenize and /v1/completions.",
    .tools =
        "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser, such "
        "as hermes.",
    .context = "Raise vLLM's --max-model-len.",
    .key = "Start vLLM with --api-key and --host 127.0.0.1, or with --uds.",
    .own_template = "Give vLLM a --chat-template",
    .keyless_chat =
        "Start vLLM with --uds, or with --host 127.0.0.1 on a machine that users cannot log in to, "
        "or let the firewall admit only the gateway."};

}  // namespace

const Adapter vllm_adapter = {
    .kind = EngineKind::vllm,
    .recognition = {.owner = "vllm"},
    .health = {.path = "/health"},  // It lists its models even when its engine is dead.
    .identity_member = "root",
    .default_slots = 16,
    .chunks = {read_openai_chunk},
    .blame = vllm_blame,
    .examine = examine_vllm,
    .capabilities = capabilities_with_token_routes,
    .leg = make_leg<VllmLeg>,
    .count_prompt =
        [](const LegContext& context, const LegOrder& leg) {
          return count_by_tokenizing(vllm_routes, context, leg);
        },
    .takes_cache_salt = true,
    .starts_turn_after_answer = true,
    .add_constraint = add_vllm_constraint,
    .keyless_chat_path = "/invocations",
    .fixes = vllm_fixes,
};

}  // namespace tazuna
