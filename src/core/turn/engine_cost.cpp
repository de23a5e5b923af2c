#include "core/turn/engine_cost.hpp"

namespace tazuna {

void EngineCost::begin_leg() {
  earlier_ = totals();
  running_.clear();
}

Tokens EngineCost::generated_in_leg() const {
  return totals().generated - earlier_.generated;
}

EngineCost::Totals EngineCost::totals() const {
  Totals all = earlier_;
  for (const CallUsage& call : running_) all.add(call);
  return all;
}

void EngineCost::Totals::add(const CallUsage& call) {
  // A call that failed before the engine said anything may not have been read at all.
  if (!call.prompt_tokens && call.generated_tokens == 0) return;
  generated += call.generated_tokens;
  has_counts = has_counts || call.prompt_tokens;
  if (!has_first_prompt) {
    has_first_prompt = true;
    cached = call.cached_tokens;
    if (cached) reread = 0;
  } else if (call.cached_tokens && call.prompt_tokens) {
    add_if_known(reread, *call.prompt_tokens - *call.cached_tokens);
  }
}

}  // namespace tazuna
