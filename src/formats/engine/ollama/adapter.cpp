// Ollama, on its native API: /v1 hides errors, and shortens a prompt that is too long. Its chat
// route always closes a thought, so a continued leg goes over the raw route, as on vLLM.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/util/text.hpp"
#include "formats/engine/chat_body.hpp"
#include "formats/engine/chat_leg.hpp"
#include "formats/engine/engine_error.hpp"
#include "formats/engine/ollama/body.hpp"
#include "formats/engine/plain_legs.hpp"
#include "formats/engine/raw_continuation.hpp"

namespace tazuna {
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
        return render(ollama::messages_json(first_message(), ollama::prefill(thought, "\n")),
                      found.thinks);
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
        learn_prompt(ollama::rendered_prompt(reply));
        question_ = Question::prefill;
        break;
      case Question::prefill:
        learn_prefill(ollama::rendered_prompt(reply));
        question_ = Question::thinking_off;
        break;
      case Question::thinking_off:
        found.blanks.learn_empty_thought(ollama::rendered_prompt(reply));
        history_.emplace(found.continues_thought);
        question_ = takes_tools_ ? Question::history : Question::context;
        break;
      case Question::history:
        history_->learn(ollama::rendered_prompt(reply));
        if (!history_->is_done()) break;
        found.history = history_->forms();
        question_ = Question::context;
        break;
      case Question::context:
      case Question::none_left: learn_context(body["models"]); question_ = Question::none_left;
    }
  }

  HttpCall render(std::string_view messages, bool thinks) const {
    JsonObject body = ollama::base_body(upstream_);
    body.raw("messages", messages).boolean("think", thinks);
    if (question_ == Question::history) body.raw("tools", HistoryProbe::tools_json);
    return ollama::render_call(body);
  }

  void learn_prompt(std::string_view prompt) {
    found.continues_answer = !prompt.empty();
    found.continues_thought = found.opens_thought = opens_thought(prompt);
    if (found.opens_thought) found.blanks.after_open = trailing_blanks(prompt);
  }

  void learn_prefill(std::string_view prompt) {
    if (!ends_in_closed_thought(prompt, thought)) return;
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

// The raw route enforces a format too, but it parses no calls and places no images.
bool raw_route_cannot_answer(const Request& request) {
  return !request.tools.empty() || request.has_images();
}

LegCapabilities ollama_capabilities(const LegContext& context) {
  LegCapabilities found =
      capabilities_with_raw_route(context, raw_route_cannot_answer(context.request));
  found.trims_thought = true;
  return found;
}

class OllamaLeg final : public ChatLeg {
 public:
  OllamaLeg(const LegContext& for_context, LegOrder order)
      : ChatLeg(for_context, std::move(order)) {
    const bool raw_answer = leg().goal == Goal::answer && !raw_route_cannot_answer(request());
    raw_ = leg().goal == Goal::continue_thought || raw_answer;
  }

  void on_reply(const HttpReply& reply) override {
    if (reply.status != 200) {
      ChatLeg::on_reply(reply);
      return;
    }
    rendered_ = ollama::rendered_prompt(reply);
    if (rendered_.empty()) end(read_engine_error(400, {}, context(), false));
  }

 private:
  std::optional<Error> unsupported() const override {
    return request().constraint ? ChatLeg::unsupported() : ollama::unsupported(context());
  }

  HttpCall write_call() override {
    JsonObject body = ollama::base_body(context().upstream);
    if (raw_ && rendered_.empty()) {
      ollama::add_conversation(body, context(), leg());
      return ollama::render_call(body);
    }
    ollama::add_options(body, context(), leg());
    add_logprobs(body, request());
    Expectation expectation = usual_expectation();
    expectation.wire = Expectation::Wire::ollama;
    if (raw_) {
      write_raw(body, expectation);
    } else {
      write_chat(body, expectation);
    }
    expect(std::move(expectation));
    return {raw_ ? "/api/generate" : "/api/chat", body.close(), true};
  }

  void write_raw(JsonObject& body, Expectation& expectation) {
    const std::string prompt = raw_prompt(rendered_, leg(), context().probed.blanks);
    body.boolean("raw", true).text("prompt", prompt);
    if (leg().goal == Goal::answer) {
      ollama::add_format(body, request());
      return;
    }
    expectation.start = Expectation::Start::open_thought;
    if (raw_route_cannot_answer(request()) || request().wants_json()) {
      expectation.halt = Expectation::Halt::at_answer;
    }
  }

  void write_chat(JsonObject& body, Expectation& expectation) {
    std::string final_message;
    if (prefills_answer()) {
      const std::string_view answer = trim_end(leg().answer);
      expectation.seam = trailing_blanks(leg().answer);
      const bool blank = answer.empty() && context().probed.form == PrefillForm::fields_and_blank;
      final_message = ollama::prefill(trim(leg().thought), blank ? "\n" : answer);
    }
    ollama::add_conversation(body, context(), leg(), final_message);
    ollama::add_format(body, request());
  }

  void on_output_end(const StreamReader& reader) override {
    if (!reader.halted()) {
      ChatLeg::on_output_end(reader);
      return;
    }
    turn_to_answer(ollama_capabilities(context()));
    raw_ = !raw_route_cannot_answer(request());
  }

  bool raw_ = false;
  std::string rendered_;
};

// Its /v1/completions would apply the chat template.
class OllamaCompletionLeg final : public ChatLeg {
 public:
  using ChatLeg::ChatLeg;

 private:
  std::optional<Error> unsupported() const override { return ollama::unsupported(context()); }

  HttpCall write_call() override {
    JsonObject body = ollama::base_body(context().upstream);
    body.boolean("raw", true).text("prompt", std::string(request().prompt.text()) + leg().answer);
    ollama::add_options(body, context(), leg(), stops_json(request()));
    expect({.start = completion_start(request(), leg()), .wire = Expectation::Wire::ollama});
    return {"/api/generate", body.close(), true};
  }
};

// When a client hangs up while a chunk is on its way, Ollama can lose the slot for as long as the
// model stays loaded.
HttpCall unload(std::string_view upstream) {
  return {"/api/generate", JsonObject().text("model", upstream).number("keep_alive", 0).close()};
}

constexpr Fixes ollama_fixes = {
    .reasoning =
        "Use a model for which `ollama show` lists thinking, or give its Modelfile a "
        "RENDERER and a PARSER.",
    .continuation = "Use Ollama 0.24 or newer, and a model whose template uses <think>.",
    .tools =
        "Use a model for which `ollama show` lists tools, or give its Modelfile a TEMPLATE "
        "with .Tools.",
    .context = "Raise OLLAMA_CONTEXT_LENGTH, or num_ctx if the Modelfile sets it.",
    .key =
        "Ollama has no key. Keep it at OLLAMA_HOST=127.0.0.1, on a machine that users cannot "
        "log in to.",
    .own_template = "Give its Modelfile a TEMPLATE"};

}  // namespace

const Adapter ollama_adapter = {
    .fixes = ollama_fixes,
    .default_slots = 1,
    .probe = [](const std::string& upstream) -> std::unique_ptr<Probe> {
      return std::make_unique<OllamaProbe>(upstream);
    },
    .capabilities = ollama_capabilities,
    .leg = make_leg<OllamaLeg>,
    .completion_leg = make_leg<OllamaCompletionLeg>,
    .revive = unload,
};

}  // namespace tazuna
