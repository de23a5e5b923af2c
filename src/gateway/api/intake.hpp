#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/chat/error.hpp"
#include "base/chat/request.hpp"
#include "core/session/session.hpp"
#include "formats/dialect/dialect.hpp"
#include "gateway/api/body_budget.hpp"
#include "io/net/exchange.hpp"

// A request's way from HTTP to values.

namespace tazuna {

// Nothing, if the client left before it had sent all of it.
net::Task<std::optional<Result<Request>>> read_request(net::Loop& loop, net::Exchange& exchange,
                                                       const Dialect& dialect, BodyBudget& room,
                                                       const std::string& user);

SessionIds session_ids(const net::Exchange& exchange, const Request& request);
void name_in_header(net::Exchange& exchange, std::string_view header,
                    const std::vector<std::string>& list);

// W3C Trace Context. Headers that break its rules are left out.
struct Trace {
  std::string id;
  std::string headers;  // whole lines, for an engine
};

Trace trace_of(const net::Exchange& exchange);

}  // namespace tazuna
