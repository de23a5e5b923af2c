#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/priority.hpp"
#include "base/chat/units.hpp"

namespace tazuna {

inline constexpr Duration lease_time = std::chrono::seconds(10);

// What one gateway holds of one engine's slots, or of one user's limits.concurrent, and what it
// would like.
struct Lease {
  std::string engine;  // or what user_lease_name() gives
  std::string gateway;
  std::int64_t beat = 0;  // it changes for as long as the gateway lives
  int held = 0;           // it runs no more legs than this
  int capacity = 0;       // the engine's slots, or 0 if this gateway cannot use it
  ByPriority<int> wanted = {};
  std::string oldest_turn = {};  // of its most urgent class
};

// No engine is likely to have this name, and a release that leases no limits passes it over.
std::string user_lease_name(std::string_view user);

// How many legs `own` may run from now on: its share, less what the `others` have yet to give up.
int slots_for(const Lease& own, std::span<const Lease> others);

// Tells a dead gateway by a beat that stays the same while it is watched. No two clocks are
// compared, and an outage of the store is no time watched.
class Heartbeats {
 public:
  // Each time that all leases have been read. Returns the gateways that have died.
  std::vector<std::string> watch(std::span<const Lease> leases, Duration now);

 private:
  struct Heartbeat {
    std::int64_t beat;
    Duration since;
  };
  std::map<std::string, Heartbeat> heartbeats_;
  Duration last_look_ = {};
};

}  // namespace tazuna
