#include "gateway/api/cors.hpp"

#include <algorithm>

#include "base/util/text.hpp"

namespace tazuna {

bool allow_origin(net::Exchange& exchange, const std::vector<std::string>& origins) {
  if (origins.empty()) return false;
  exchange.add_header("Vary", "Origin");
  const std::string origin = lowercase(exchange.header("Origin"));
  const auto allowed = std::ranges::find_if(
      origins, [&](const std::string& it) { return it == origin || it == "*"; });
  if (origin.empty() || allowed == origins.end()) return false;
  exchange.add_header("Access-Control-Allow-Origin", *allowed);
  exchange.add_header("Access-Control-Expose-Headers", "*");
  return true;
}

bool is_preflight(const net::Exchange& exchange) {
  return exchange.method() == "OPTIONS" &&
         !exchange.header("Access-Control-Request-Method").empty();
}

Result<std::string> answer_preflight(net::Exchange& exchange, bool is_allowed) {
  if (!is_allowed) {
    return std::unexpected(Error{ErrorCode::route_denied,
                                 "Pages of this origin may not call the gateway. The operator must "
                                 "add it to cors.origins."});
  }
  exchange.add_header("Access-Control-Allow-Methods", "GET, POST, DELETE");
  // A star does not stand for Authorization.
  exchange.add_header("Access-Control-Allow-Headers", "Authorization, Content-Type, *");
  exchange.add_header("Access-Control-Max-Age", "3600");
  return "{}";
}

}  // namespace tazuna
