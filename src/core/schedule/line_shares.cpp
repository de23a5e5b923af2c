#include "core/schedule/line_shares.hpp"

#include <optional>
#include <utility>

namespace tazuna {

std::vector<std::int64_t> share_lines(std::span<const BatchDemand> batches,
                                      ByName<std::int64_t> room_by_user, std::int64_t room) {
  std::vector<std::int64_t> shares(batches.size());
  ByName<std::int64_t> running_by_user;
  for (const BatchDemand& it : batches) running_by_user[it.user] += it.running;
  const auto load = [&](std::size_t i) {
    return std::pair(running_by_user[batches[i].user], batches[i].running + shares[i]);
  };
  for (; room > 0; --room) {
    std::optional<std::size_t> next;
    for (std::size_t i = 0; i < batches.size(); ++i) {
      const std::int64_t kept = batches[i].running + shares[i] > 0 ? room_for_idle_batches : 0;
      const bool can_start = shares[i] < batches[i].unheld && room_by_user[batches[i].user] > kept;
      if (can_start && (!next || load(i) < load(*next))) next = i;
    }
    if (!next) break;
    ++shares[*next];
    ++running_by_user[batches[*next].user];
    --room_by_user[batches[*next].user];
  }
  return shares;
}

}  // namespace tazuna
