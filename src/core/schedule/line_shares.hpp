#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/util/by_name.hpp"

namespace tazuna {

// The last of a user's room is for a batch that runs no line. Another's may wait for a slow engine.
inline constexpr std::int64_t room_for_idle_batches = 2;

struct BatchDemand {
  std::string user;
  std::int64_t running = 0;  // of its lines, at this gateway
  std::int64_t unheld = 0;
};

// How many more lines each batch is to start, `room` in all. Each goes to the user who runs the
// fewest, and to their batch that runs the fewest, so a short batch never waits behind a long one.
std::vector<std::int64_t> share_lines(std::span<const BatchDemand> batches,
                                      ByName<std::int64_t> room_by_user, std::int64_t room);

}  // namespace tazuna
