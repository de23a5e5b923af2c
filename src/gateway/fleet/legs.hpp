#pragma once

#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/live_turn.hpp"
#include "gateway/fleet/queue.hpp"

namespace tazuna {

// Waits for slots, and runs legs until the turn asks for something else.
net::Task<> run_legs(Fleet& fleet, const Settings& settings, LiveTurn& live, Queue::Entry& entry);

}  // namespace tazuna
