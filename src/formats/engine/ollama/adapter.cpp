// Ollama, on its native API: /v1 hides errors, and shortens a prompt that is too long. Its chat
// route always closes a thought, so a continued leg goes over the raw route, as on vLLM.

#include <utility>

#include "base/util/text.hpp"
#include "formats/engine/chat_body.hpp"
#include "formats/engine/engine_error.hpp"
#include "formats/engine/ollama/body.hpp"
#include "formats/engine/ollama/probe.hpp"
#include "formats/engine/plain_legs.hpp"
#include "formats/engine/raw_continuation.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna {
namespace {

// The raw route enforces a format too, but it parses no calls and places no images.
bool raw_route_cannot_answer(const Prompt& prompt) {
  return !prompt.tools.empty() || prompt.has_media();
}

LegCapabilities ollama_capabilities(const LegContext& context) {
  LegCapabilities found =
      capabilities_with_raw_route(context, raw_route_cannot_answer(context.prompt));
  found.trims_thought = true;
  return found;
}

Chunk read_ollama_chunk(const Json& event) {
  const Json message = event["message"];
  Chunk chunk;
  chunk.thought = message.given() ? message["thinking"].text() : event["thinking"].text();
  chunk.content = message.given() ? message["content"].text() : event["response"].text();
  chunk.call_fragments = read_fragments(message["tool_calls"]);
  chunk.logprobs = read_logprobs(event["logprobs"]);
  if (event["done"].boolean() == true) {
    chunk.finish_reason = event["done_reason"].given() ? event["done_reason"].text() : "stop";
    chunk.prompt_tokens = token_count(event["prompt_eval_count"]);
    chunk.generated_tokens = token_count(event["eval_count"]);
  }
  return chunk;
}

// It gives a 500 for some of the client's mistakes, and passes on those of llama.cpp.
Blame ollama_blame(std::string_view message) {
  if (says(message, {"error parsing tool call"})) return Blame::model;
  if (begins_with(message, {"model runner has unexpectedly stopped",
                            "llama runner process has terminated"})) {
    return Blame::engine;
  }
  const bool is_mistake = says(message, {"missing data required for image", "invalid json schema"});
  return is_mistake ? Blame::request : llama_cpp_adapter.blame(message);
}

class OllamaLeg final : public RawContinuation {
 public:
  OllamaLeg(const LegContext& for_context, LegOrder order)
      : RawContinuation(for_context, std::move(order),
                        {.chat_route = raw_route_cannot_answer(for_context.prompt),
                         .own_call = for_context.prompt.wants_json()}) {}

 private:
  std::optional<Error> unsupported() const override {
    return prompt().constraint ? ChatLeg::unsupported() : ollama::unsupported(context());
  }

  HttpCall rendering_call() override {
    JsonObject body = ollama::base_body(context().upstream);
    ollama::add_conversation(body, context(), leg());
    return ollama::render_call(body);
  }

  void on_rendering(const HttpReply& reply) override {
    if (reply.status != 200) {
      on_error_reply(reply);
    } else if (std::string rendered = ollama::rendered_prompt(Json::parse_or_absent(reply.body));
               !rendered.empty()) {
      set_rendered(std::move(rendered));
    } else {
      end(read_engine_error(400, {}, context(), false));
    }
  }

  JsonObject body_with_options() {
    JsonObject body = ollama::base_body(context().upstream);
    ollama::add_options(body, context(), leg());
    add_logprobs(body, prompt());
    return body;
  }

  HttpCall continuing_call(const std::string& addition, Expectation expectation) override {
    JsonObject body = body_with_options();
    body.boolean("raw", true).text("prompt", rendered() + addition);
    if (leg().goal == Goal::answer) ollama::add_format(body, prompt());
    expect(std::move(expectation));
    return {"/api/generate", body.close(), true};
  }

  HttpCall chat_call() override {
    Expectation expectation = usual_expectation();
    std::string final_message;
    if (prefills_answer()) {
      expectation.answer_overlap = trailing_blanks(leg().answer);
      // Some of its parsers do not look at the prompt.
      expectation.labels_may_lie = true;
      final_message = ollama::prefill(context().probed.form, leg(), format());
    }
    JsonObject body = body_with_options();
    ollama::add_conversation(body, context(), leg(), final_message);
    ollama::add_format(body, prompt());
    expect(std::move(expectation));
    return {"/api/chat", body.close(), true};
  }
};

// Its /v1/completions would apply the chat template.
class OllamaCompletionLeg final : public ChatLeg {
 public:
  using ChatLeg::ChatLeg;

 private:
  std::optional<Error> unsupported() const override {
    if (prompt().echoes || prompt().completion_prompt.is(Json::Kind::array)) {
      return invalid_field(prompt().echoes ? "echo" : "prompt",
                           "this model's engine takes neither echo nor token ids; send only text");
    }
    return prompt().constraint ? ChatLeg::unsupported() : ollama::unsupported(context());
  }

  HttpCall write_call() override {
    JsonObject body = ollama::base_body(context().upstream);
    body.boolean("raw", true)
        .text("prompt", std::string(prompt().completion_prompt.text()) + leg().answer);
    ollama::add_options(body, context(), leg(), stops_json(prompt()));
    ollama::add_format(body, prompt());
    add_logprobs(body, prompt());
    expect({.start = completion_start(prompt(), leg())});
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
    .continuation =
        "Use Ollama 0.24 or newer, and a model whose thought is closed by a tag, as in Qwen.",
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
    .kind = EngineKind::ollama,
    // Its models are owned by whoever published them.
    .recognition = {.path = "/api/version", .member = "version"},
    .identity_member = "created",
    .default_slots = 1,
    .chunks = {.read = read_ollama_chunk, .is_json_lines = true, .stops_at_repeats = true},
    .blame = ollama_blame,
    .examine = ollama::examine,
    .capabilities = ollama_capabilities,
    .leg = make_leg<OllamaLeg>,
    .completion_leg = make_leg<OllamaCompletionLeg>,
    .revive = unload,
    .fixes = ollama_fixes,
};

}  // namespace tazuna
