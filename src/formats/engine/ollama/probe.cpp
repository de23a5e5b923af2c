#include "formats/engine/ollama/probe.hpp"

#include <cstdint>
#include <utility>

#include "base/util/text.hpp"
#include "formats/engine/ollama/body.hpp"

namespace tazuna::ollama {
namespace {

class OllamaProbe final : public Probe {
 public:
  explicit OllamaProbe(std::string upstream) : upstream_(std::move(upstream)) {}

  std::optional<HttpCall> next_call() override {
    switch (question_) {
      case Question::capabilities:
        return HttpCall{"/api/show", JsonObject().text("model", upstream_).close()};
      case Question::prompt: return render(ollama::messages_json(first_message()), found.thinks);
      case Question::prefill:
        return render(ollama::messages_json(first_message(), prefill(thought, "\n")), found.thinks);
      case Question::thinking_off: return render(ollama::messages_json(first_message()), false);
      case Question::history:
        return render(ollama::messages_json(history_->conversation()), found.thinks);
      case Question::context: return HttpCall{"/api/ps"};  // Rendering has loaded the model.
      case Question::none_left: return std::nullopt;
    }
    std::unreachable();
  }

 private:
  enum class Question : std::uint8_t {
    capabilities,
    prompt,
    prefill,
    thinking_off,
    history,
    context,
    none_left
  };

  static constexpr std::string_view thought = "ProbeThought";

  static std::vector<Message> first_message() { return {{.parts = {{.value = Json::of("?")}}}}; }

  bool may_be_refused() const override { return question_ == Question::history; }

  void learn(const HttpReply& reply) override {
    const Json body = Json::parse_or_absent(reply.body);
    switch (question_) {
      case Question::capabilities:
        found.thinks = body["capabilities"].raw().contains(R"("thinking")");
        takes_tools_ = body["capabilities"].raw().contains(R"("tools")");
        question_ = Question::prompt;
        break;
      case Question::prompt:
        learn_prompt(rendered_prompt(reply));
        question_ = Question::prefill;
        break;
      case Question::prefill:
        learn_prefill(rendered_prompt(reply));
        question_ = Question::thinking_off;
        break;
      case Question::thinking_off:
        found.blanks.learn_empty_thought(found.format, rendered_prompt(reply));
        history_.emplace(found.format, found.continues_thought);
        question_ = takes_tools_ ? Question::history : Question::context;
        break;
      case Question::history:
        history_->learn(rendered_prompt(reply));
        if (!history_->is_done()) break;
        found.history = history_->forms();
        question_ = Question::context;
        break;
      case Question::context:
      case Question::none_left: learn_context(body["models"]); question_ = Question::none_left;
    }
  }

  HttpCall render(std::string_view messages, bool thinks) const {
    JsonObject body = base_body(upstream_);
    body.raw("messages", messages).boolean("think", thinks);
    if (question_ == Question::history) body.raw("tools", HistoryProbe::tools_json);
    return render_call(body);
  }

  void learn_prompt(std::string_view prompt) {
    found.continues_answer = !prompt.empty();
    found.continues_thought = found.opens_thought = found.format.is_opened_by(prompt);
    if (found.opens_thought) found.blanks.after_open = trailing_blanks(prompt);
  }

  void learn_prefill(std::string_view prompt) {
    if (!found.format.ends_in_closed_thought(prompt, thought)) return;
    found.continues_thought = true;
    // Its parser drops what the model writes after the tag, so take the template's word for it.
    found.blanks.after_open = trailing_blanks(prompt.substr(0, prompt.rfind(thought)));
    // Renderers that trim the content have parsers that need some, or they take the answer for
    // thought.
    found.form = prompt.ends_with("\n\n\n") ? PrefillForm::fields : PrefillForm::fields_and_blank;
  }

  void learn_context(const Json& loaded) {
    for (const Json& model : loaded.children()) {
      if (model["name"].text() == upstream_ || model["name"].text() == upstream_ + ":latest") {
        found.context_size = token_count(model["context_length"]);
      }
    }
  }

  std::string upstream_;
  Question question_ = Question::capabilities;
  bool takes_tools_ = false;
  std::optional<HistoryProbe> history_;
};

}  // namespace

std::unique_ptr<Probe> probe(const std::string& upstream) {
  return std::make_unique<OllamaProbe>(upstream);
}

}  // namespace tazuna::ollama
