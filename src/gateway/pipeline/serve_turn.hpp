#pragma once

#include "gateway/pipeline/arrival.hpp"
#include "gateway/pipeline/reply_sink.hpp"
#include "gateway/pipeline/services.hpp"

namespace tazuna {

// One turn, from its request to its ledger row. However it ends, each observer gets exactly one
// row.
net::Task<> serve_turn(const Services& services, const Arrival& arrival, ReplySink& sink);

}  // namespace tazuna
