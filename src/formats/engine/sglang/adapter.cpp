// SGLang. A leg goes on as on vLLM, from the ids of its prompt. It is slow to notice a hang-up, so
// a call that is left running is aborted by name.

#include <utility>

#include "base/util/random.hpp"
#include "formats/engine/chat_body.hpp"
#include "formats/engine/engine_error.hpp"
#include "formats/engine/token_continuation.hpp"

namespace tazuna {
namespace {

constexpr TokenRoutes sglang_routes = {
    .tokenize = "/v1/tokenize",
    .detokenize = "/v1/detokenize",
    .text_member = "text",
    .drops_special_tokens = true,
    .streams_token_ids = false,
    .reserved_tokens = 32,
    .add_prompt_ids = [](JsonObject& body, std::string_view ids) { body.raw("input_ids", ids); }};

// The highest goes first, and it preempts only across a gap of more than 10.
constexpr ByPriority<int> sglang_priorities = {{40, 20, 0}};
// It aborts every request whose id begins with the one given, so all have one length.
constexpr std::size_t request_id_bytes = 16;

class SglangLeg final : public TokenContinuation {
 public:
  SglangLeg(const LegContext& for_context, LegOrder order)
      : TokenContinuation(for_context, std::move(order), sglang_routes) {}

  // Between two calls of one leg too.
  std::optional<HttpCall> next_call() override {
    std::optional<HttpCall> abort = has_ended() ? std::nullopt : abort_call();
    is_aborting_ = abort.has_value();
    return is_aborting_ ? abort : TokenContinuation::next_call();
  }

  void on_reply(const HttpReply& reply) override {
    request_id_.clear();
    if (!is_aborting_) TokenContinuation::on_reply(reply);
  }

  std::optional<HttpCall> abort_call() const override {
    if (request_id_.empty() || !left_engine_running()) return std::nullopt;
    return HttpCall{"/abort_request", JsonObject().text("rid", request_id_).close()};
  }

 private:
  JsonObject base_body() override {
    request_id_ = random_hex(request_id_bytes);
    JsonObject body = generation_body(context());
    body.text("rid", request_id_).number("priority", sglang_priorities[context().priority]);
    if (!context().cache_salt.empty()) body.text("cache_salt", context().cache_salt);
    return body;
  }

  HttpCall chat_call_with(std::string_view ids) override {
    if (!ids.empty()) return answer_call(ids);
    Expectation expectation = chat_expectation();
    // With an image there are no ids, and the text is appended to the prompt as it is.
    JsonObject body = chat_body("", prefills_answer() ? prefill_in_fields("", leg().answer) : "");
    if (prefills_answer()) body.boolean("continue_final_message", true);
    return generate("/v1/chat/completions", body, std::move(expectation));
  }

  // It does not see that the prompt's thought is closed. Its parser would take the answer for
  // thought, and while thinking is on, a grammar would wait for a close.
  HttpCall answer_call(std::string_view ids) {
    leg().thinks = false;
    JsonObject body = chat_body(ids, "");
    if (context().probed.labels_thought) {
      keep_special_tokens(body.boolean("separate_reasoning", false));
    }
    return generate("/v1/chat/completions", body, usual_expectation());
  }

  std::string request_id_;  // of the call that may be running
  bool is_aborting_ = false;
};

// With --abort-on-priority-when-disabled it gives a 503 that no wait will end.
Blame sglang_blame(std::string_view message) {
  return says(message, {"using priority is disabled"}) ? Blame::request : Blame::by_status;
}

bool add_sglang_constraint(JsonObject& body, const Constraint& form) {
  body.text(form.kind == "regex" ? "regex" : "ebnf", grammar_of(form));
  return true;
}

constexpr Fixes sglang_fixes = {
    .reasoning = "Start SGLang with the model's --reasoning-parser, such as qwen3.",
    .continuation = "Let the gateway reach /v1/tokenize, /v1/detokenize and /v1/completions.",
    .tools = "Start SGLang with the model's --tool-call-parser, such as qwen.",
    .context = "Raise SGLang's --context-length.",
    .key = "Start SGLang with --api-key and --host 127.0.0.1.",
    .own_template = "Give SGLang a --chat-template"};

}  // namespace

const Adapter sglang_adapter = {
    .kind = EngineKind::sglang,
    .recognition = {.owner = "sglang"},
    .health = {.path = "/ready"},  // Its /health generates a token, and takes a second.
    .default_slots = 16,
    .chunks = {read_openai_chunk},
    .blame = sglang_blame,
    .examine =
        [](ProbeCalls& calls, const std::string& upstream, const ReasoningSettings& configured) {
          return TokenProbe(calls, sglang_routes, upstream).examine(configured);
        },
    .capabilities = capabilities_with_token_routes,
    .leg = make_leg<SglangLeg>,
    .count_prompt =
        [](const LegContext& context, const LegOrder& leg) {
          return count_by_tokenizing(sglang_routes, context, leg);
        },
    .takes_cache_salt = true,
    .add_constraint = add_sglang_constraint,
    .fixes = sglang_fixes,
};

}  // namespace tazuna
