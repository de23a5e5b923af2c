#pragma once

#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/live_turn.hpp"

namespace tazuna {

// Carries out NextAction::ask_judge. A judge that gives no verdict fails the turn.
net::Task<> ask_judge(Fleet& fleet, const Settings& settings, LiveTurn& live);

}  // namespace tazuna
