#include "formats/engine/adapter.hpp"

#include <array>
#include <utility>

#include "formats/engine/plain_legs.hpp"

namespace tazuna {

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
    return {.continues_answer = true, .context_size = context.context_size};
  }
  const ProbedCapabilities& probed = context.probed;
  LegCapabilities capabilities = adapter_for(context.kind).capabilities(context);
  capabilities.context_size = context.context_size;
  capabilities.opens_thought = probed.format.template_opens;
  capabilities.unreported_lead = probed.blanks.after_open;
  capabilities.thinks_when_off = probed.thinks && !probed.format.thinking.is_firm;
  return capabilities;
}

std::unique_ptr<LegScript> leg_script(const LegContext& context, LegOrder leg) {
  const Adapter& adapter = adapter_for(context.kind);
  if (context.prompt.route == Route::chat) return adapter.leg(context, std::move(leg));
  if (context.prompt.route == Route::completions)
    return adapter.completion_leg(context, std::move(leg));
  return document_leg(context);
}

}  // namespace tazuna
