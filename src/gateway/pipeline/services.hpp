#pragma once

#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/prompt_counter.hpp"
#include "gateway/pipeline/intent_model.hpp"
#include "gateway/pipeline/running_turns.hpp"
#include "gateway/pipeline/turn_recorder.hpp"
#include "gateway/state/gateway_state.hpp"
#include "gateway/state/state_sync.hpp"

namespace tazuna {

// What all turns share.
struct Services {
  const net::Clock& clock;
  Fleet& fleet;
  GatewayState& state;
  StateSync& sync;
  IntentModel& intent_model;
  PromptCounter& prompt_counter;
  RunningTurns& turns;
  TurnRecorder& recorder;
};

}  // namespace tazuna
