#pragma once

#include "gateway/pipeline/services.hpp"

namespace tazuna {

// The engine's side of a client's turn: legs and judgements, until the turn is over.
net::Task<> run_engine_side(const Services& services, const Settings& settings, LiveTurn& live);

}  // namespace tazuna
