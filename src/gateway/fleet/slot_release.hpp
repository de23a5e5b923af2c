#pragma once

#include <string>

#include "gateway/fleet/engine.hpp"
#include "gateway/fleet/live_turn.hpp"

namespace tazuna {

// llama.cpp notices a hang-up only at its next token. A leg that arrives sooner is given another
// slot, whose cache does not hold the thought, and reads it all again. So between two legs this
// waits a moment for the first one's slot. On other engines it returns at once.
net::Task<> until_slot_is_released(net::Loop& loop, LiveTurn& live, Engine& engine,
                                   const std::string& upstream);

}  // namespace tazuna
