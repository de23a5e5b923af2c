// vLLM. Its chat route cannot resume an open thought: it closes it, doubles the marker or loses it.
// So a continued leg goes over /v1/completions. Tools, JSON formats and images need the chat route
// again once the thought is closed.

#include <algorithm>
#include <utility>

#include "formats/engine/chat_body.hpp"
#include "formats/engine/engine_error.hpp"
#include "formats/engine/raw_continuation.hpp"
#include "formats/engine/vllm/prompt.hpp"

namespace tazuna {
namespace {

using Start = Expectation::Start;
using Halt = Expectation::Halt;

// An answer that is labelled as thought can be told for one only if it reaches its own end.
constexpr Tokens mislabelled_answer_allowance = 2048;

bool answer_needs_chat(const Prompt& prompt) {
  return !prompt.tools.empty() || prompt.has_output_format() || prompt.has_images();
}

LegCapabilities vllm_capabilities(const LegContext& context) {
  return capabilities_with_raw_route(context, answer_needs_chat(context.prompt));
}

// 0.10.2 reports the death of its engine inside a stream with code 400.
Blame vllm_blame(std::string_view message) {
  return message.contains("EngineCore") ? Blame::engine : Blame::by_status;
}

class VllmLeg final : public RawContinuation {
 public:
  VllmLeg(const LegContext& for_context, LegOrder order)
      : RawContinuation(for_context, std::move(order),
                        {.chat_route = answer_needs_chat(for_context.prompt), .own_call = false}) {}

  void on_reply(const HttpReply& reply) override {
    if (reply.status == 400 && give_up_refused_field(reply.body)) return;
    if (reply.status == 429 || reply.status >= 500) {
      on_error_reply(reply);
    } else if (is_counting_) {
      on_count(Json::parse_or_absent(reply.body));
    } else {
      RawContinuation::on_reply(reply);
    }
  }

 private:
  std::optional<Error> unsupported() const override { return std::nullopt; }

  JsonObject body_with_scheduling() const {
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

  HttpCall chat_call() override {
    // The streaming tool parser of 0.10.2 damages a call whose tokens arrive several at a time.
    const bool only_answers = leg().goal == Goal::answer || !leg().thinks;
    streamed_ = !leg().redo || !only_answers || prompt().tools.empty();

    JsonObject body = body_with_scheduling();
    Expectation expectation = usual_expectation();
    std::string final_message;
    if (prefills_answer()) {
      expectation.answer_overlap = trailing_blanks(leg().answer);
      // The deepseek_r1 parser does not look at the prompt.
      expectation.labels_may_lie = streamed_;
      if (streamed_ && leg().max_tokens) *leg().max_tokens += mislabelled_answer_allowance;
      final_message = vllm::prefill(context().probed.form, leg(), context().probed);
      vllm::add_continuation(body);
    } else if (labels_lie_) {
      expectation.start = Start::open_thought;
    } else if (leg().goal == Goal::start && may_mislabel_thought()) {
      expectation.halt = Halt::at_answer_without_thought;
    }
    body.raw("messages", messages_json(prompt_messages(context(), leg()), final_message))
        .raw("chat_template_kwargs", template_options_json(context(), leg()))
        .forward("response_format", prompt().response_format);
    add_tools(body, prompt());
    if (prompt().lost_all_tools) body.text("tool_choice", "none");
    // Each version reads one of the two spellings.
    if (const auto& form = prompt().constraint) {
      body.forward("guided_" + form->kind, form->value)
          .raw("structured_outputs", JsonObject().forward(form->kind, form->value).close());
    }
    add_logprobs(body, prompt());
    add_max_tokens(body);
    return generate("/v1/chat/completions", body, std::move(expectation), streamed_);
  }

  // In these cases the thought can arrive as content, with no opening tag to show it.
  bool may_mislabel_thought() {
    const ProbedCapabilities& can = context().probed;
    if (!leg().thinks) return can.opens_thought_when_off;
    const bool inlines_thoughts =
        can.history.thoughts == HistoryForm::inline_text && prompt().is_tool_round();
    return can.opens_thought || (can.continues_thought && !prompt().tools.empty() &&
                                 (inlines_thoughts || prompt().mentions(format().close)));
  }

  HttpCall rendering_call() override {
    if (!rendering_) rendering_.emplace(context().upstream, rendering_body(context(), leg()));
    return *rendering_->next_call();
  }

  void on_rendering(const HttpReply& reply) override {
    rendering_->on_reply(reply);
    if (rendering_->next_call()) return;
    if (rendering_->prompt()) {
      set_rendered(*rendering_->prompt());
    } else {
      end(read_engine_error(400, Json::parse_or_absent(reply.body), context(), false));
    }
  }

  // The raw route stops at 16 tokens unless given a limit, and refuses one that does not fit.
  void on_count(const Json& reply) {
    const auto count = token_count(reply["count"]);
    const auto context_size = token_count(reply["max_model_len"]);
    if (!count || !context_size) {
      end(read_engine_error(400, reply, context(), false));
    } else if (*count >= *context_size) {
      end(prompt_too_long(context_size));
    } else {
      room_ = *context_size - *count;
      is_counting_ = false;
    }
  }

  HttpCall raw_call(const std::string& text, Expectation expectation) override {
    is_counting_ = room_ == 0;
    if (is_counting_) return vllm::tokenize_text(context().upstream, text);
    JsonObject body = body_with_scheduling();
    body.text("prompt", text)
        .boolean("add_special_tokens", false)
        .number("max_tokens", std::min(room_, leg().max_tokens.value_or(room_)));
    if (prompt().top_logprobs) body.number("logprobs", *prompt().top_logprobs);
    return generate("/v1/completions", body, std::move(expectation));
  }

  void on_output_end(const StreamReader& reader) override {
    if (!streamed_ && leg().goal == Goal::answer && !reader.saw_answer()) {
      leg().redo = false;  // Unless it streams, the deepseek_r1 parser takes a call for thought.
    } else if (!reader.halted()) {
      end(checked(reader));
    } else if (is_on_raw_route()) {
      RawContinuation::on_output_end(reader);
    } else if (vllm_capabilities(context()).continues_thought) {
      start_over_on_raw_route();  // The markers can be seen there.
    } else {
      labels_lie_ = true;
    }
  }

  // When a limit cuts a streamed call, 0.10.2 closes the JSON itself and says "tool_calls". The
  // text that it adds comes with the finish reason, where an end-of-turn token brings none.
  Ending checked(const StreamReader& reader) const {
    Ending ending = reader.ending();
    const bool suspect = context().probed.form != PrefillForm::fields &&
                         reader.finished_inside_call() &&
                         prompt().tool_choice.kind == ToolChoice::Kind::automatic;
    if (streamed_ && suspect && !ending.calls.empty()) ending.calls.back().arguments.clear();
    return ending;
  }

  std::optional<vllm::Rendering> rendering_;
  Tokens room_ = 0;  // in the context, once the raw prompt has been counted
  bool is_counting_ = false;
  bool labels_lie_ = false;
  bool streamed_ = true;
  bool sends_priority_ = context().priority != Priority::normal;
  bool sends_salt_ = !context().cache_salt.empty();
};

class VllmCounting final : public Counting {
 public:
  VllmCounting(const LegContext& context, const LegOrder& leg)
      : next_({"/tokenize", rendering_body(context, leg).text("model", context.upstream).close()}) {
  }

  std::optional<HttpCall> next_call() override { return std::exchange(next_, std::nullopt); }
  void on_reply(const HttpReply& reply) override {
    counted = token_count(Json::parse_or_absent(reply.body)["count"]);
  }

 private:
  std::optional<HttpCall> next_;
};

constexpr Fixes vllm_fixes = {
    .reasoning =
        "Start vLLM with the model's --reasoning-parser, such as qwen3, or deepseek_r1 "
        "if its template opens the thought itself.",
    .continuation =
        "Let the gateway reach /tokenize, /detokenize and /v1/completions. The model "
        "must mark its thought as Qwen does.",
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
    .probe = vllm::probe,
    .capabilities = vllm_capabilities,
    .leg = make_leg<VllmLeg>,
    .count_prompt = make_counting<VllmCounting>,
    .takes_cache_salt = true,
    .keyless_chat_path = "/invocations",
    .fixes = vllm_fixes,
};

}  // namespace tazuna
