// Any other OpenAI-compatible engine. Nothing is known about continuing on it, so a thought is
// closed by asking again with notes.

#include "formats/engine/chat_body.hpp"
#include "formats/engine/chat_leg.hpp"

namespace tazuna {
namespace {

class OpenAiLeg final : public ChatLeg {
 public:
  using ChatLeg::ChatLeg;

 private:
  HttpCall write_call() override {
    JsonObject body = generation_body(context());
    body.raw("messages", messages_json(prompt_messages(context(), leg())))
        .forward("response_format", prompt().response_format);
    add_template_arguments(body, context(), leg());
    add_tools(body, context());
    add_logprobs(body, prompt());
    add_max_tokens(body);
    return generate("/v1/chat/completions", body, usual_expectation());
  }
};

// It may be one of the other kinds behind a proxy, so their words and counts are read too.
Blame blame_as_any_engine(std::string_view message) {
  for (const Adapter* other : all_adapters()) {
    const Blame blame = other == &openai_adapter ? Blame::by_status : other->blame(message);
    if (blame != Blame::by_status) return blame;
  }
  return Blame::by_status;
}

Chunk read_any_chunk(const Json& event) {
  return llama_cpp_adapter.chunks.read(event);
}

constexpr Fixes openai_fixes = {
    .reasoning = "Turn on the engine's reasoning parser, which is often --reasoning-parser.",
    .continuation =
        "Only vLLM, SGLang, llama.cpp and Ollama can. If it is one of them, correct its `kind`.",
    .tools = "Turn on the engine's tool parser, which is often --tool-call-parser.",
    .context = "Raise the engine's context size.",
    .key = "Give the engine a key, which is often --api-key, or let only the gateway reach it."};

}  // namespace

const Adapter openai_adapter = {
    .kind = EngineKind::openai,
    .recognition = {.owner = "tazuna"},  // Another gateway, which would pass for Ollama.
    .default_slots = 4,
    .chunks = {read_any_chunk},
    .blame = blame_as_any_engine,
    .examine =
        [](ProbeCalls&, const std::string&, const ReasoningSettings& configured) {
          return ProbedCapabilities{.format = configured_format(configured)};
        },
    .capabilities = [](const LegContext&) { return LegCapabilities(); },
    .leg = make_leg<OpenAiLeg>,
    .starts_turn_after_answer = true,
    .fixes = openai_fixes,
};

}  // namespace tazuna
