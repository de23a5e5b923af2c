#pragma once

#include <string>
#include <vector>

#include "base/chat/error.hpp"
#include "io/net/exchange.hpp"

namespace tazuna {

// Lets a page of one of these origins read the reply. Returns whether the request is from one.
bool allow_origin(net::Exchange& exchange, const std::vector<std::string>& origins);

bool is_preflight(const net::Exchange& exchange);
Result<std::string> answer_preflight(net::Exchange& exchange, bool is_allowed);

}  // namespace tazuna
