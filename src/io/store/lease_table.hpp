#pragma once

#include <string_view>
#include <vector>

#include "core/schedule/leases.hpp"
#include "io/store/database.hpp"

namespace tazuna {

// Replaces a gateway's leases, and ends those of the dead. `held` must be at least all that it may
// run until it has the result, which is how many legs each engine may run from then on.
Stored<std::vector<int>> renew_leases(Database& database, std::string_view gateway,
                                      const std::vector<Lease>& own, Heartbeats& heartbeats,
                                      Duration now);
Stored<> end_leases(Database& database, std::string_view gateway);

}  // namespace tazuna
