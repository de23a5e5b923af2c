#include "formats/engine/adapter.hpp"

#include <array>
#include <utility>

#include "formats/engine/plain_legs.hpp"

namespace tazuna {

void Probe::on_reply(const HttpReply& reply) {
  if (reply.status == 429 || reply.status > 500) {
    outcome_ = Outcome::turned_away;
  } else if (outcome_ == Outcome::reliable && (reply.status == 401 || reply.status == 403 ||
                                               (reply.status == 500 && !may_be_refused()))) {
    outcome_ = Outcome::unreliable;
  }
  learn(reply);
}

std::span<const Adapter* const> all_adapters() {
  static constexpr std::array adapters = {&vllm_adapter, &llama_cpp_adapter, &ollama_adapter,
                                          &openai_adapter};
  static_assert(adapters.size() == engine_kind_names.names.size());
  return adapters;
}

const Adapter& adapter_for(EngineKind kind) {
  return **std::ranges::find(all_adapters(), kind, &Adapter::kind);
}

std::unique_ptr<LegScript> leg_script(const LegContext& context, LegOrder leg) {
  const Adapter& adapter = adapter_for(context.kind);
  if (context.prompt.route == Route::chat) return adapter.leg(context, std::move(leg));
  if (context.prompt.route == Route::completions)
    return adapter.completion_leg(context, std::move(leg));
  return document_leg(context);
}

}  // namespace tazuna
