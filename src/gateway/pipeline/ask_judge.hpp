#pragma once

#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/live_turn.hpp"

namespace tazuna {

struct JudgeOrder {
  const Judge& judge;
  const LiveTurn& judged;
  const TurnOwner& owner;  // of the judge's own turn
  Priority priority;
};

// It adds the judge's turn to `records`.
net::Task<Result<Judgement>> get_judgement(Fleet& fleet, const Settings& settings,
                                           const JudgeOrder& order,
                                           std::vector<InternalRecord>& records);

// Carries out NextAction::ask_judge. A judge that gives no verdict fails the turn.
net::Task<> ask_judge(Fleet& fleet, const Settings& settings, LiveTurn& live);

}  // namespace tazuna
