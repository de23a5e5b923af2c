#include "formats/engine/llama_cpp/probe.hpp"

#include <cstdint>
#include <utility>

#include "base/util/text.hpp"
#include "formats/engine/chat_body.hpp"

namespace tazuna::llama_cpp {
namespace {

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
    body.text("model", upstream_)
        .raw("chat_template_kwargs",
             template_options_json(found.format, question_ != Question::thinking_off))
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
        found.blanks.learn_empty_thought(found.format, prompt);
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
    history_.emplace(found.format, found.continues_thought && found.format.is_opened_by(before));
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

}  // namespace

void add_continuation(JsonObject& body, bool in_thought) {
  body.boolean("add_generation_prompt", false)
      .text("continue_final_message", in_thought ? "reasoning_content" : "content");
}

std::unique_ptr<Probe> probe(const std::string& upstream) {
  return std::make_unique<LlamaProbe>(upstream);
}

}  // namespace tazuna::llama_cpp
