// vLLM's chat route cannot resume an open thought: it closes it, doubles the tag or loses it. So a
// continued leg renders the prompt, appends the transcript, and goes on over the raw route. Only
// tools, JSON formats and images need the chat route again, once the thought is closed.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "formats/engine/chat_body.hpp"
#include "formats/engine/chat_leg.hpp"
#include "formats/engine/engine_error.hpp"
#include "formats/engine/raw_continuation.hpp"
#include "formats/engine/vllm/prompt.hpp"

namespace tazuna {
namespace {

using Start = Expectation::Start;
using Halt = Expectation::Halt;

// An answer that is labelled as thought can be told for one only if it reaches its own end.
constexpr Tokens mislabelled_answer_allowance = 2048;

bool answer_needs_chat(const Request& request) {
  return !request.tools.empty() || request.has_output_format() || request.has_images();
}

LegCapabilities vllm_capabilities(const LegContext& context) {
  return capabilities_with_raw_route(context, answer_needs_chat(context.request));
}

class VllmLeg final : public ChatLeg {
 public:
  VllmLeg(const LegContext& for_context, LegOrder order) : ChatLeg(for_context, std::move(order)) {
    const bool raw_answer = leg().goal == Goal::answer && !answer_needs_chat(request());
    if (leg().goal == Goal::continue_thought || raw_answer) begin_rendering();
  }

  void on_reply(const HttpReply& reply) override {
    if (reply.status == 400 && give_up_refused_field(reply.body)) return;
    if (stage_ == Stage::chat || stage_ == Stage::raw || reply.status >= 500) {
      ChatLeg::on_reply(reply);
    } else if (stage_ == Stage::render) {
      on_rendering(reply);
    } else {
      on_count(Json::parse_or_absent(reply.body));
    }
  }

 private:
  enum class Stage : std::uint8_t { chat, render, count, raw };

  std::optional<Error> unsupported() const override { return std::nullopt; }

  HttpCall write_call() override {
    switch (stage_) {
      case Stage::chat: return chat_call();
      case Stage::render: return *rendering_->next_call();
      case Stage::count: return vllm::tokenize_text(context().upstream, raw_prompt_);
      case Stage::raw: return raw_call();
    }
    std::unreachable();
  }

  JsonObject body_with_scheduling() const {
    JsonObject body = generation_body(context());
    // The lowest goes first, and 0 is what requests past the gateway have.
    if (sends_priority_) body.number("priority", std::to_underlying(context().priority) - 1);
    if (sends_salt_) body.text("cache_salt", context().cache_salt);
    return body;
  }

  // Most builds ignore these two where they are not set up for them. Some refuse.
  bool give_up_refused_field(const std::string& refusal) {
    const std::string words = lowercase(message_of(Json::parse_or_absent(refusal)));
    return (words.contains("priority scheduling") && std::exchange(sends_priority_, false)) ||
           (words.contains("'cache_salt' is not supported") && std::exchange(sends_salt_, false));
  }

  HttpCall chat_call() {
    // The streaming tool parser of 0.10.2 damages a call whose tokens arrive several at a time.
    const bool only_answers = leg().goal == Goal::answer || !leg().thinks;
    streamed_ = !leg().redo || !only_answers || request().tools.empty();

    JsonObject body = body_with_scheduling();
    Expectation expectation = usual_expectation();
    std::string final_message;
    if (prefills_answer()) {
      expectation.seam = trailing_blanks(leg().answer);
      // The deepseek_r1 parser does not look at the prompt.
      expectation.labels_may_lie = streamed_;
      if (streamed_ && leg().max_tokens) *leg().max_tokens += mislabelled_answer_allowance;
      final_message = vllm::prefill(context().probed.form, leg(), context().probed.blanks);
      vllm::add_continuation(body);
    } else if (labels_lie_) {
      expectation.start = Start::open_thought;
    } else if (leg().goal == Goal::start && may_mislabel_thought()) {
      expectation.halt = Halt::at_answer_without_thought;
    }
    body.raw("messages", messages_json(prompt_messages(context(), leg()), final_message))
        .raw("chat_template_kwargs", template_options_json(request(), leg()))
        .forward("response_format", request().response_format);
    add_tools(body, request());
    if (request().lost_all_tools) body.text("tool_choice", "none");
    // Each version reads one of the two spellings.
    if (const auto& form = request().constraint) {
      body.forward("guided_" + form->kind, form->value)
          .raw("structured_outputs", JsonObject().forward(form->kind, form->value).close());
    }
    add_logprobs(body, request());
    add_max_tokens(body);
    return generate("/v1/chat/completions", body, std::move(expectation), streamed_);
  }

  // In these cases the thought can arrive as content, with no opening tag to show it.
  bool may_mislabel_thought() {
    const ProbedCapabilities& can = context().probed;
    if (!leg().thinks) return can.opens_thought_when_off;
    const bool inlines_thoughts =
        can.history.thoughts == HistoryForm::inline_text && request().is_tool_round();
    return can.opens_thought || (can.continues_thought && !request().tools.empty() &&
                                 (inlines_thoughts || request().mentions(think_close)));
  }

  void begin_rendering() {
    rendering_.emplace(context().upstream, rendering_body(context(), leg()));
    stage_ = Stage::render;
  }

  void on_rendering(const HttpReply& reply) {
    rendering_->on_reply(reply);
    if (rendering_->next_call()) return;
    if (!rendering_->prompt()) {
      end(read_engine_error(400, Json::parse_or_absent(reply.body), context(), false));
      return;
    }
    raw_prompt_ = raw_prompt(*rendering_->prompt(), leg(), context().probed.blanks);
    in_thought_ = !leg().thought.empty() || opens_thought(raw_prompt_);
    stage_ = Stage::count;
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
      stage_ = Stage::raw;
    }
  }

  HttpCall raw_call() {
    Expectation expectation = usual_expectation();
    if (leg().goal != Goal::answer) {
      expectation.start = in_thought_ ? Start::open_thought : Start::anywhere;
      if (answer_needs_chat(request())) expectation.halt = Halt::at_answer;
    }
    JsonObject body = body_with_scheduling();
    body.text("prompt", raw_prompt_)
        .boolean("add_special_tokens", false)
        .number("max_tokens", std::min(room_, leg().max_tokens.value_or(room_)));
    if (request().top_logprobs) body.number("logprobs", *request().top_logprobs);
    return generate("/v1/completions", body, std::move(expectation));
  }

  void on_output_end(const StreamReader& reader) override {
    if (!streamed_ && leg().goal == Goal::answer && !reader.saw_answer()) {
      leg().redo = false;  // Unless it streams, the deepseek_r1 parser takes a call for thought.
    } else if (!reader.halted()) {
      end(checked(reader));
    } else if (stage_ == Stage::raw) {
      turn_to_answer(vllm_capabilities(context()));
      stage_ = Stage::chat;
    } else if (vllm_capabilities(context()).continues_thought) {
      begin_rendering();  // Start over on the raw route, where the tags can be seen.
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
                         request().tool_choice.kind == ToolChoice::Kind::automatic;
    if (streamed_ && suspect && !ending.calls.empty()) ending.calls.back().arguments.clear();
    return ending;
  }

  Stage stage_ = Stage::chat;
  std::optional<vllm::Rendering> rendering_;
  std::string raw_prompt_;
  Tokens room_ = 0;
  bool in_thought_ = false;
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
        "if its template writes <think> itself.",
    .continuation =
        "Let the gateway reach /tokenize, /detokenize and /v1/completions. The model "
        "must use <think>.",
    .tools =
        "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser, such "
        "as hermes.",
    .context = "Raise vLLM's --max-model-len.",
    .key = "Start vLLM with --api-key and --host 127.0.0.1, or with --uds.",
    .own_template = "Give vLLM a --chat-template"};

}  // namespace

const Adapter vllm_adapter = {
    .fixes = vllm_fixes,
    .default_slots = 16,
    .probe = vllm::probe,
    .capabilities = vllm_capabilities,
    .leg = make_leg<VllmLeg>,
    .count = make_counting<VllmCounting>,
    .takes_cache_salt = true,
};

}  // namespace tazuna
