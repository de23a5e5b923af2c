#pragma once

#include "gateway/pipeline/services.hpp"

namespace tazuna {

// Waits for slots, and runs legs until the turn needs no more.
net::Task<> run_legs(const Services& services, const Settings& settings, LiveTurn& live,
                     Queue::Entry& entry);

}  // namespace tazuna
