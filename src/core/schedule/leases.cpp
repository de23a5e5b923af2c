#include "core/schedule/leases.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tazuna {
namespace {

constexpr std::string_view user_lease_prefix = "\tuser ";
constexpr Duration max_time_between_looks = std::chrono::seconds(3);

struct Portion {
  const Lease* lease;
  int share = 0;
  int wanted = 0;
};

// One slot at a time, to whoever has the fewest. Returns how many are left.
int hand_out(std::vector<Portion>& portions, int slots, auto tie_break) {
  const auto order = [&](const Portion& it) {
    return std::tuple(it.share >= it.wanted, it.share, tie_break(*it.lease),
                      std::string_view(it.lease->gateway));
  };
  for (; slots > 0; --slots) {
    Portion& next = *std::ranges::min_element(portions, {}, order);
    if (next.share >= next.wanted) break;
    ++next.share;
  }
  return slots;
}

}  // namespace

std::string user_lease_name(std::string_view user) {
  return std::string(user_lease_prefix).append(user);
}

int slots_for(const Lease& own, std::span<const Lease> others) {
  if (own.capacity == 0) return 0;
  std::vector<Portion> portions = {{&own}};
  int slots = own.capacity;
  int held_by_others = 0;
  for (const Lease& other : others) {
    held_by_others += other.held;
    if (other.capacity == 0) continue;
    slots = std::min(slots, other.capacity);
    portions.push_back({&other});
  }
  int left = slots;
  for (const Priority priority : priorities) {
    for (Portion& it : portions) it.wanted += it.lease->wanted[priority];
    left =
        hand_out(portions, left, [](const Lease& it) { return std::string_view(it.oldest_turn); });
  }
  // What nobody wants of an engine is spread out, so that a turn finds a slot wherever it arrives.
  // A user's limit is too small for that, so what is left of it stays free for any gateway to take.
  if (own.engine.starts_with(user_lease_prefix)) left = 0;
  for (Portion& it : portions) it.wanted = slots;
  hand_out(portions, left, [](const Lease& it) { return -it.held; });
  return std::clamp(slots - held_by_others, 0, portions[0].share);
}

std::vector<std::string> Heartbeats::watch(std::span<const Lease> leases, Duration now) {
  if (now - std::exchange(last_look_, now) > max_time_between_looks) heartbeats_.clear();
  std::map<std::string, Heartbeat> seen;
  std::vector<std::string> dead;
  for (const Lease& lease : leases) {
    const auto known = heartbeats_.find(lease.gateway);
    const bool is_still = known != heartbeats_.end() && known->second.beat == lease.beat;
    const auto [heartbeat, is_first] =
        seen.emplace(lease.gateway, is_still ? known->second : Heartbeat{lease.beat, now});
    if (is_first && now - heartbeat->second.since >= lease_time) dead.push_back(lease.gateway);
  }
  heartbeats_ = std::move(seen);
  return dead;
}

}  // namespace tazuna
