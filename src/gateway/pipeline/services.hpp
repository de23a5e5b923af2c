#pragma once

#include <functional>
#include <vector>

#include "base/chat/ledger.hpp"
#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/prompt_counter.hpp"
#include "gateway/pipeline/intent_model.hpp"
#include "gateway/pipeline/running_turns.hpp"
#include "gateway/state/gateway_state.hpp"
#include "gateway/state/state_sync.hpp"

namespace tazuna {

// Gets each turn's row, with the settings that the turn ran under.
using TurnObserver = std::function<void(const LedgerRow&, const Settings&)>;

// What all turns share.
struct Services {
  const net::Clock& clock;
  Fleet& fleet;
  GatewayState& state;
  StateSync& sync;
  IntentModel& intent_model;
  PromptCounter& prompt_counter;
  RunningTurns& turns;
  std::vector<TurnObserver> observers;
};

}  // namespace tazuna
