#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/chat/error.hpp"
#include "core/schedule/quotas.hpp"
#include "formats/clients/known_clients.hpp"
#include "io/net/exchange.hpp"

// What the client API and the admin API do alike.

namespace tazuna {

std::string new_request_id();
// Makes an id and puts it in the reply's X-Request-Id.
std::string assign_request_id(net::Exchange& exchange);
std::string_view bearer_token(const net::Exchange& exchange);
Headers headers_of(const net::Exchange& exchange);
// The error for a request to a known path with another method.
std::optional<Error> check_method(net::Exchange& exchange, std::string_view allowed);

// As OpenAI's x-ratelimit-* headers.
void report_allowances(net::Exchange& exchange, const std::optional<Allowance>& requests,
                       const std::optional<Allowance>& tokens);

net::Task<bool> send_error(net::Exchange& exchange, const Error& error);

}  // namespace tazuna
