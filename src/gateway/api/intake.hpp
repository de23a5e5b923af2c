#pragma once

#include "formats/dialect/dialect.hpp"
#include "gateway/api/body_budget.hpp"
#include "gateway/pipeline/arrival.hpp"
#include "io/net/exchange.hpp"

namespace tazuna {

// A request's way from HTTP to values: it fills in the rest of `arrival` from the headers and the
// body.
net::Task<> take_in(net::Loop& loop, net::Exchange& exchange, const Dialect& dialect,
                    BodyBudget& budget, Arrival& arrival);

}  // namespace tazuna
