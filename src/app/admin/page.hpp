#pragma once

#include <string>

#include "io/net/exchange.hpp"

namespace tazuna {

// The dashboard. It adds the header that lets only the page's own scripts and styles run.
std::string dashboard_page(net::Exchange& exchange);

}  // namespace tazuna
