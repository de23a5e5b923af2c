#include "formats/engine/vllm/prompt.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <utility>

#include "base/util/text.hpp"
#include "formats/engine/chat_body.hpp"

namespace tazuna::vllm {
namespace {

class VllmProbe final : public Probe {
 public:
  explicit VllmProbe(std::string upstream) : upstream_(std::move(upstream)) {}

  std::optional<HttpCall> next_call() override {
    if (question_ == Question::none_left) return std::nullopt;
    return rendering_ ? rendering_->next_call() : tokenize_text(upstream_, found.format.close);
  }

  void learn(const HttpReply& reply) override {
    if (!rendering_) {
      has_marker_tokens_ = Json::parse_or_absent(reply.body)["count"].integer() == 1;
      ask(Question::thinking_on, true, "");
      return;
    }
    rendering_->on_reply(reply);
    if (!rendering_->next_call()) learn_prompt(rendering_->prompt().value_or(""));
  }

 private:
  enum class Question : std::uint8_t {
    tags,
    thinking_on,
    thinking_off,
    fields,
    inline_tags,
    history,
    none_left
  };

  static constexpr std::string_view thought = "ProbeThought";

  bool may_be_refused() const override { return question_ == Question::history; }

  void ask_about_history() {
    if (!history_) history_.emplace(found.format, has_marker_tokens_);
    JsonObject body;
    body.raw("messages", messages_json(history_->conversation()))
        .raw("tools", HistoryProbe::tools_json)
        .raw("chat_template_kwargs", template_options_json(found.format, true));
    question_ = Question::history;
    rendering_.emplace(upstream_, std::move(body));
  }

  void ask_about_prefill(Question question, PrefillForm form) {
    const LegOrder leg{.thought = std::string(thought), .thought_lead = "\n"};
    ask(question, true, prefill(form, leg, found));
  }

  void ask(Question question, bool thinks, std::string_view final_message) {
    JsonArray messages;
    messages.raw(R"({"role":"user","content":"?"})");
    JsonObject body;
    if (!final_message.empty()) {
      messages.raw(final_message);
      add_continuation(body);
    }
    body.raw("messages", messages.close())
        .raw("chat_template_kwargs", template_options_json(found.format, thinks));
    question_ = question;
    rendering_.emplace(upstream_, std::move(body));
  }

  void learn_prompt(const std::string& prompt) {
    switch (std::exchange(question_, Question::none_left)) {
      case Question::thinking_on:
        if (prompt.empty()) return;
        found.continues_answer = true;
        found.continues_thought = has_marker_tokens_;
        found.opens_thought = found.format.is_opened_by(prompt);
        if (found.opens_thought) found.blanks.after_open = trailing_blanks(prompt);
        if (has_marker_tokens_) {
          ask(Question::thinking_off, false, "");
        } else {
          ask_about_history();
        }
        return;
      case Question::thinking_off:
        found.opens_thought_when_off = found.format.is_opened_by(prompt);
        found.blanks.learn_empty_thought(found.format, prompt);
        ask_about_prefill(Question::fields, PrefillForm::fields);
        return;
      case Question::fields:
        if (found.format.ends_in_closed_thought(prompt, thought)) {
          found.form = PrefillForm::fields;
          ask_about_history();
        } else {
          ask_about_prefill(Question::inline_tags, PrefillForm::inline_tags);
        }
        return;
      case Question::inline_tags:
        if (found.format.ends_in_closed_thought(prompt, thought))
          found.form = PrefillForm::inline_tags;
        ask_about_history();
        return;
      default:
        history_->learn(prompt);
        if (history_->is_done()) {
          found.history = history_->forms();
        } else {
          ask_about_history();
        }
    }
  }

  std::string upstream_;
  Question question_ = Question::tags;
  std::optional<Rendering> rendering_;
  std::optional<HistoryProbe> history_;
  bool has_marker_tokens_ = false;
};

}  // namespace

Rendering::Rendering(std::string upstream, JsonObject chat_body)
    : upstream_(std::move(upstream)),
      next_({"/tokenize", chat_body.text("model", upstream_).close()}) {}

std::optional<HttpCall> Rendering::next_call() const {
  return next_;
}

void Rendering::on_reply(const HttpReply& reply) {
  const bool tokenized = std::exchange(next_, std::nullopt)->path == "/tokenize";
  const Json body = Json::parse_or_absent(reply.body);
  if (tokenized && body["tokens"].given()) {
    next_ = {"/detokenize",
             JsonObject().text("model", upstream_).forward("tokens", body["tokens"]).close()};
  } else if (!tokenized && !body["prompt"].text().empty()) {
    prompt_ = body["prompt"].text();
  }
}

HttpCall tokenize_text(std::string_view upstream, std::string_view text) {
  return {"/tokenize", JsonObject()
                           .text("model", upstream)
                           .text("prompt", text)
                           .boolean("add_special_tokens", false)
                           .close()};
}

std::string prefill(PrefillForm form, const LegOrder& leg, const ProbedCapabilities& probed) {
  if (form != PrefillForm::inline_tags || leg.thought.empty()) {
    return prefill_in_fields(trim(leg.thought, "\n"), trim_end(leg.answer));
  }
  // With no answer yet it ends right at the tag: vLLM 0.10.2 keeps the first chunk from its tool
  // parser, and this way that chunk is the blank line.
  const std::string answer = answer_text(leg, probed.blanks);
  return prefill_in_fields(
      "", fmt::format("{}{}{}{}", probed.format.open, closed_thought_text(leg, probed.blanks),
                      probed.format.close, trim_end(answer)));
}

void add_continuation(JsonObject& body) {
  body.boolean("add_generation_prompt", false).boolean("continue_final_message", true);
}

std::unique_ptr<Probe> probe(const std::string& upstream) {
  return std::make_unique<VllmProbe>(upstream);
}

}  // namespace tazuna::vllm
