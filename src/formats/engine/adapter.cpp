#include "formats/engine/adapter.hpp"

#include <array>
#include <utility>

#include "formats/engine/plain_legs.hpp"

namespace tazuna {

void Counting::set_ids(const Json& ids, const Json& pieces, std::optional<Tokens> context_size) {
  if (!ids.is(Json::Kind::array)) return;
  counted = std::ssize(ids.children());
  JsonObject reply;
  reply.number("count", *counted)
      .number_or_null("max_model_len", context_size)
      .raw("tokens", ids.raw())
      .raw("token_strs", pieces.given() ? pieces.raw() : "null");
  document = reply.close();
}

void Counting::set_text(const Json& text) {
  if (!text.is(Json::Kind::string)) return;
  counted = 0;
  // Under vLLM's name for it, and llama.cpp's.
  document = JsonObject().raw("prompt", text.raw()).raw("content", text.raw()).close();
}

std::span<const Adapter* const> all_adapters() {
  static constexpr std::array adapters = {&vllm_adapter, &llama_cpp_adapter, &ollama_adapter,
                                          &sglang_adapter, &openai_adapter};
  static_assert(adapters.size() == engine_kind_names.names.size());
  return adapters;
}

const Adapter& adapter_for(EngineKind kind) {
  return **std::ranges::find(all_adapters(), kind, &Adapter::kind);
}

LegCapabilities leg_capabilities(const LegContext& context) {
  if (context.prompt.route != Route::chat) {
    // Text cannot be added to a prompt of token ids.
    return {.continues_answer = !context.prompt.completion_prompt.is(Json::Kind::array),
            .context_size = context.context_size};
  }
  const ProbedCapabilities& probed = context.probed;
  LegCapabilities capabilities = adapter_for(context.kind).capabilities(context);
  capabilities.context_size = context.context_size;
  capabilities.opens_thought = probed.format.template_opens;
  capabilities.unreported_lead = probed.blanks.after_open;
  capabilities.thinks_when_off = probed.thinks && !probed.format.thinking.is_firm;
  return capabilities;
}

std::unique_ptr<LegScript> leg_script(LegContext context, LegOrder leg) {
  const Adapter& adapter = adapter_for(context.kind);
  context.max_tokens = leg.max_tokens;
  if (context.prompt.route == Route::chat) return adapter.leg(context, std::move(leg));
  if (context.prompt.route == Route::completions)
    return adapter.completion_leg(context, std::move(leg));
  return document_leg(context);
}

}  // namespace tazuna
