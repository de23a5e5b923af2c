#include "formats/engine/adapter.hpp"

#include <utility>

#include "formats/engine/plain_legs.hpp"

namespace tazuna {

const Adapter& adapter_for(EngineKind kind) {
  switch (kind) {
    case EngineKind::vllm: return vllm_adapter;
    case EngineKind::llama_cpp: return llama_cpp_adapter;
    case EngineKind::ollama: return ollama_adapter;
    case EngineKind::openai: return openai_adapter;
  }
  std::unreachable();
}

std::unique_ptr<LegScript> leg_script(const LegContext& context, LegOrder leg) {
  const Adapter& adapter = adapter_for(context.kind);
  if (context.request.route == Route::chat) return adapter.leg(context, std::move(leg));
  if (context.request.route == Route::completions)
    return adapter.completion_leg(context, std::move(leg));
  return document_leg(context);
}

}  // namespace tazuna
