#pragma once

#include "base/chat/ledger.hpp"
#include "base/chat/leg.hpp"
#include "base/chat/plan.hpp"
#include "base/chat/transcript.hpp"

namespace tazuna {

// Each shortening leaves a quarter of the thought in the prompt, and the last leaves none.
inline constexpr int max_shortenings = 3;

// Where a turn stands between two legs.
struct TurnProgress {
  bool answering = false;  // the thought is over, or none is to come
  ThoughtEnd thought_end = ThoughtEnd::none;
  int shortenings = 0;
  bool redo = false;
  std::string correction = {};          // why its last output was rejected
  Tokens discarded_thought_tokens = 0;  // of second thoughts, which count against the ceiling too
  std::string conclusion = {};          // of a thought that has settled: the trial's cue and answer
};

// What is written stays as it is, so that the engine's cache still holds it.
void add_paragraph(std::string& thought, std::string_view paragraph);

// The order that takes a turn on from its transcript, on an engine with these capabilities.
LegOrder next_leg(const Plan& plan, Tokens ceiling, std::string_view wrap_up,
                  const Transcript& transcript, const TurnProgress& progress,
                  const LegCapabilities& capabilities);

}  // namespace tazuna
