#pragma once

#include <optional>

#include "formats/config/settings.hpp"
#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/queue.hpp"
#include "gateway/state/cluster_sync.hpp"
#include "gateway/state/gateway_state.hpp"
#include "io/net/loop.hpp"

namespace tazuna {

// What all turns share.
struct Services {
  net::Loop& loop;
  Fleet& fleet;
  Queue& queue;
  GatewayState& state;
  std::optional<ClusterSync>& peers;  // if the store is shared
};

}  // namespace tazuna
