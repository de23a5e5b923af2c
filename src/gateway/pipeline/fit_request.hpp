#pragma once

#include <optional>
#include <string>

#include "formats/clients/known_clients.hpp"
#include "gateway/pipeline/arrival.hpp"

// What a parsed request gains on its way into an Arrival, whether a client sent it or the store.

namespace tazuna {

// Its client, priority and switches. It may run beside the loop.
Result<Request> with_headers(Result<Request> request, const Headers& headers);
// What depends on both the request and its user's profile. It also sets the arrival's session.
std::optional<Error> fit_to_profile(Request& request, const Headers& headers, Arrival& arrival);

// Those that the two above read, as a JSON object, but for the priority, which a job cannot choose.
std::string headers_that_matter(const Headers& headers);

}  // namespace tazuna
