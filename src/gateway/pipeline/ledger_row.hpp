#pragma once

#include <memory>
#include <optional>

#include "base/chat/ledger.hpp"
#include "gateway/fleet/live_turn.hpp"
#include "gateway/pipeline/arrival.hpp"

namespace tazuna {

// How far a turn got. Each phase that it reached has filled in its part.
struct Outcome {
  std::optional<Intent> intent = {};
  std::optional<InternalRecord> intent_call = {};
  std::optional<Decisions> decisions = {};
  std::shared_ptr<const LiveTurn> live = {};
  bool was_delivered = false;
  WaitLog delivery = {};            // what the reply waited for, after the engine's side had ended
  std::optional<Error> error = {};  // from outside the live turn: a refusal, or an exception
};

LedgerRow ledger_row(const Arrival& arrival, Outcome outcome, Duration now);

}  // namespace tazuna
