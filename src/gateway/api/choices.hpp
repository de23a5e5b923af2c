#pragma once

#include "formats/dialect/dialect.hpp"
#include "gateway/pipeline/arrival.hpp"
#include "gateway/pipeline/services.hpp"
#include "io/net/exchange.hpp"

namespace tazuna {

// Serves a request for several choices. Each is a turn of its own, with its own ledger row, under
// the user's limits. They share one reply, which the first failure ends.
net::Task<> serve_choices(const Services& services, MemoryBudget& memory, net::Exchange& exchange,
                          const Dialect& dialect, Arrival arrival);

}  // namespace tazuna
