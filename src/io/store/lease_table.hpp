#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/util/by_name.hpp"
#include "core/schedule/leases.hpp"
#include "io/store/database.hpp"

namespace tazuna {

struct RenewedLease {
  int slots = 0;  // how many legs the gateway may run from now on
  int held_by_others = 0;
};

// Replaces a gateway's leases, and ends those of the dead. `held` must be at least all that it may
// run until it has the result.
Stored<std::vector<RenewedLease>> renew_leases(Database& database, std::string_view gateway,
                                               const std::vector<Lease>& own,
                                               Heartbeats& heartbeats, Duration now);
Stored<> end_leases(Database& database, std::string_view gateway);

// Drains or resumes each of these engines for all gateways, and returns all that are drained.
Stored<std::set<std::string>> share_drains(Database& database, const ByName<bool>& changes);

}  // namespace tazuna
