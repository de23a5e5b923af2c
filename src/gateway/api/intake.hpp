#pragma once

#include "formats/dialect/dialect.hpp"
#include "gateway/pipeline/arrival.hpp"
#include "gateway/pipeline/services.hpp"
#include "io/net/exchange.hpp"

namespace tazuna {

// A request's way from HTTP to values: it fills in the rest of `arrival` from the headers and the
// body.
net::Task<> take_in(const Services& services, net::Exchange& exchange, const Dialect& dialect,
                    Arrival& arrival);

}  // namespace tazuna
