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

// A turn's own pause after a failure that left the engine in use. If it has waited long enough for
// an overloaded engine, this fails it.
net::Task<> back_off(net::Loop& loop, LiveTurn& live, const Settings& settings);

}  // namespace tazuna
