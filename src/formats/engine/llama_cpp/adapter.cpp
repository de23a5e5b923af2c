// llama.cpp continues a final assistant message natively, in either phase.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/util/text.hpp"
#include "formats/engine/chat_body.hpp"
#include "formats/engine/chat_leg.hpp"
#include "formats/engine/raw_continuation.hpp"

namespace tazuna {
namespace {

void add_continuation(JsonObject& body, bool in_thought) {
  body.boolean("add_generation_prompt", false)
      .text("continue_final_message", in_thought ? "reasoning_content" : "content");
}

std::string_view without_prefix(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) ? text.substr(prefix.size()) : text;
}

std::string_view without_suffix(std::string_view text, std::string_view suffix) {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

// Renders a half-written thought and a half-written answer, and sees whether each prompt stops
// right there. Then it looks at how the template switches thinking off, and at a tool round.
class LlamaProbe final : public Probe {
 public:
  explicit LlamaProbe(std::string upstream) : upstream_(std::move(upstream)) {
    // llama.cpp writes the tags itself, so add no blank that the template was not seen to write.
    found.blanks.in_empty_thought = found.blanks.before_answer = "";
  }

  std::optional<HttpCall> next_call() override {
    JsonObject body;
    switch (question_) {
      case Question::thought:
      case Question::answer: {
        const bool in_thought = question_ == Question::thought;
        body.raw("messages", messages_json(first_message(),
                                           prefill_in_fields(thought, in_thought ? "" : answer)));
        add_continuation(body, in_thought);
        break;
      }
      case Question::thinking_off: body.raw("messages", messages_json(first_message())); break;
      case Question::history:
        body.raw("messages", messages_json(history_->conversation()))
            .raw("tools", HistoryProbe::tools_json);
        break;
      case Question::none_left: return std::nullopt;
    }
    const LegOrder leg{.thinks = question_ != Question::thinking_off};
    body.text("model", upstream_)
        .raw("chat_template_kwargs", template_options_json({}, leg))
        .text("reasoning_format", "deepseek");
    return HttpCall{"/apply-template", body.close()};
  }

 private:
  enum class Question : std::uint8_t { thought, answer, thinking_off, history, none_left };

  static constexpr std::string_view question = "ProbeQuestion";
  static constexpr std::string_view thought = "ProbeThought";
  static constexpr std::string_view answer = "ProbeAnswer";

  static std::vector<Message> first_message() {
    return {{.parts = {{.value = Json::of(question)}}}};
  }

  bool may_be_refused() const override {
    return question_ == Question::thinking_off || question_ == Question::history;
  }

  void learn(const HttpReply& reply) override {
    const Json body = Json::parse_or_absent(reply.body);
    const std::string_view prompt = body["prompt"].text();
    switch (question_) {
      case Question::thought:
        learn_thought(prompt);
        question_ = Question::answer;
        break;
      case Question::answer:
        learn_answer(prompt);
        question_ = prompt.contains(question) ? Question::thinking_off : Question::none_left;
        break;
      case Question::thinking_off:
        found.blanks.learn_empty_thought(prompt);
        question_ = Question::history;
        break;
      case Question::history:
        history_->learn(prompt);
        if (!history_->is_done()) break;
        found.history = history_->forms();
        question_ = Question::none_left;
        break;
      case Question::none_left: break;
    }
  }

  void learn_thought(std::string_view prompt) {
    found.continues_thought = prompt.ends_with(thought);
    const std::string_view before = without_suffix(prompt, thought);
    if (found.continues_thought) found.blanks.after_open = trailing_blanks(before);
    history_.emplace(found.continues_thought && opens_thought(before));
  }

  void learn_answer(std::string_view prompt) {
    found.continues_answer = prompt.ends_with(answer);
    const std::size_t place = prompt.rfind(thought);
    if (!found.continues_answer || place == std::string_view::npos) return;
    found.form = PrefillForm::fields;
    const std::string_view close = without_suffix(prompt.substr(place + thought.size()), answer);
    found.blanks.before_close = leading_blanks(close);
    found.blanks.after_close = trailing_blanks(close);
  }

  std::string upstream_;
  Question question_ = Question::thought;
  std::optional<HistoryProbe> history_;
};

class LlamaLeg final : public ChatLeg {
 public:
  using ChatLeg::ChatLeg;

 private:
  HttpCall write_call() override {
    const bool in_thought = leg().goal == Goal::continue_thought;
    // Given an empty final message, llama.cpp leaves the assistant's turn out of the prompt.
    const bool prefills = in_thought || prefills_answer();

    JsonObject body = generation_body(context());
    body.raw("messages",
             messages_json(prompt_messages(context(), leg()), prefills ? prefill() : ""))
        .raw("chat_template_kwargs", template_options_json(request(), leg()))
        .text("reasoning_format", "deepseek")  // whatever the server's flag says
        .boolean("timings_per_token", true);
    if (prefills) add_continuation(body, in_thought);
    add_forced_tools(body);
    if (request().lost_all_tools) body.text("tool_choice", "none");
    add_format(body);
    add_logprobs(body, request());
    add_max_tokens(body);
    Expectation expectation = usual_expectation();
    if (in_thought && leg().thought.empty()) {
      // Its parser takes a thought of only blanks for none, and so reports them as new.
      expectation.thought_seam =
          without_prefix(leg().thought_lead, context().probed.blanks.after_open);
    }
    return generate("/v1/chat/completions", body, std::move(expectation));
  }

  // The leg's text, less the blanks that llama.cpp will write around the tags.
  std::string prefill() {
    const ThoughtBlanks& blanks = context().probed.blanks;
    if (leg().goal == Goal::continue_thought) {
      const std::string text = open_thought_text(leg(), blanks);
      const std::string_view thought = without_prefix(text, blanks.after_open);
      // The content is not rendered here. It only keeps the message from being empty.
      return prefill_in_fields(thought, thought.empty() ? " " : "");
    }
    const std::string thought = closed_thought_text(leg(), blanks);
    const std::string answer = answer_text(leg(), blanks);
    return prefill_in_fields(
        without_suffix(without_prefix(thought, blanks.after_open), blanks.before_close),
        without_prefix(answer, blanks.after_close));
  }

  // llama.cpp takes a named choice as "auto", but obeys "required".
  void add_forced_tools(JsonObject& body) const {
    if (request().tool_choice.kind != ToolChoice::Kind::named) {
      add_tools(body, request());
      return;
    }
    const Tool& tool = *std::ranges::find(request().tools, request().tool_choice.name,
                                          [](const Tool& it) { return it.name.text(); });
    body.raw("tools", JsonArray().raw(declaration_json(tool)).close())
        .text("tool_choice", "required");
  }

  // It enforces json_object only if that comes with a schema.
  void add_format(JsonObject& body) const {
    const Json& format = request().response_format;
    if (format["type"].text() == "json_object" && !format["schema"].given()) {
      body.raw("response_format", R"({"type":"json_object","schema":{"type":"object"}})");
    } else {
      body.forward("response_format", format);
    }
  }
};

class LlamaCounting final : public Counting {
 public:
  LlamaCounting(const LegContext& context, const LegOrder& leg)
      : upstream_(context.upstream),
        next_({"/apply-template", rendering_body(context, leg).text("model", upstream_).close()}) {}

  std::optional<HttpCall> next_call() override { return std::exchange(next_, std::nullopt); }

  void on_reply(const HttpReply& reply) override {
    const Json body = Json::parse_or_absent(reply.body);
    if (body["tokens"].given()) counted = std::ssize(body["tokens"].children());
    if (!body["prompt"].given() || std::exchange(rendered_, true)) return;
    next_ = {"/tokenize", JsonObject()
                              .text("model", upstream_)
                              .forward("content", body["prompt"])
                              .boolean("add_special", true)
                              .close()};
  }

 private:
  std::string upstream_;
  std::optional<HttpCall> next_;
  bool rendered_ = false;
};

class BusySlots final : public Counting {
 public:
  explicit BusySlots(std::string_view upstream)
      : next_({"/slots?model=" + percent_encode(upstream)}) {}

  std::optional<HttpCall> next_call() override { return std::exchange(next_, std::nullopt); }

  void on_reply(const HttpReply& reply) override {
    const Json slots = Json::parse_or_absent(reply.body);
    if (!slots.is(Json::Kind::array)) return;  // The server was started with --no-slots.
    counted = std::ranges::count_if(
        slots.children(), [](const Json& slot) { return slot["is_processing"].boolean() == true; });
  }

 private:
  std::optional<HttpCall> next_;
};

LegCapabilities llama_capabilities(const LegContext& context) {
  return {.continues_thought = context.probed.continues_thought,
          .closes_thought = context.probed.form != PrefillForm::none,
          .continues_answer = context.probed.continues_answer,
          .context_size = context.context_size,
          .unreported_lead = context.probed.blanks.after_open};
}

constexpr Fixes llama_cpp_fixes = {
    .reasoning =
        "Start llama-server with --jinja and no --reasoning-budget, and give "
        "--chat-template-file if the model's own template has no thinking.",
    .continuation =
        "Use llama-server b9222 or newer, with --jinja, and let the gateway reach "
        "/apply-template.",
    .tools =
        "Start llama-server with --jinja. If it has that already, the template has no tools or no "
        "tool calls: give one that has both with --chat-template-file.",
    .context = "Raise llama-server's -c, or lower --parallel, which divides it.",
    .key = "Start llama-server with --api-key and --host 127.0.0.1.",
    .own_template = "Give llama-server a --chat-template-file"};

}  // namespace

const Adapter llama_cpp_adapter = {
    .fixes = llama_cpp_fixes,
    .default_slots = 4,
    .probe = [](const std::string& upstream) -> std::unique_ptr<Probe> {
      return std::make_unique<LlamaProbe>(upstream);
    },
    .capabilities = llama_capabilities,
    .leg = make_leg<LlamaLeg>,
    .count = make_counting<LlamaCounting>,
    .count_busy_slots = [](std::string_view upstream) -> std::unique_ptr<Counting> {
      return std::make_unique<BusySlots>(upstream);
    },
};

}  // namespace tazuna
