#pragma once

#include "formats/config/settings.hpp"
#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/live_turn.hpp"
#include "gateway/fleet/queue.hpp"

namespace tazuna {

struct Placement {
  const ModelSettings* model = nullptr;
  SharedSettings as_of;  // after a reload, the turn must be placed anew
};

// Waits until the entry has a slot, and returns the model that it is for. If the wait runs out it
// fails the turn, so look at that first.
net::Task<Placement> wait_for_slot(LiveTurn& live, Queue::Entry& entry, const Settings& settings,
                                   const Fleet& fleet);

}  // namespace tazuna
