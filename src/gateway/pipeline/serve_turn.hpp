#pragma once

#include "gateway/pipeline/arrival.hpp"
#include "gateway/pipeline/reply_sink.hpp"
#include "gateway/pipeline/services.hpp"

namespace tazuna {

// One turn, from its request to its ledger row. However it ends, the recorder gets exactly one row,
// unless it is a job's try that was put off.
net::Task<> serve_turn(const Services& services, const Arrival& arrival, ReplySink& sink);

}  // namespace tazuna
