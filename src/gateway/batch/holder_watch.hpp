#pragma once

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "io/store/open_lines.hpp"

namespace tazuna {

// Finds the gateways whose beat has stopped. It compares no two machines' clocks.
class HolderWatch {
 public:
  static constexpr Duration max_silence = std::chrono::seconds(5);
  // While this gateway could not reach the store, the others may have been unable to as well.
  static constexpr Duration max_counted_gap = std::chrono::milliseconds(1500);

  std::vector<Holder> find_dead(const std::vector<Holder>& holders, Duration now) {
    const Duration gap = std::min(now - std::exchange(looked_at_, now), max_counted_gap);
    const ByName<Seen> before = std::exchange(seen_, {});
    std::vector<Holder> dead;
    for (const Holder& holder : holders) {
      const auto known = before.find(holder.gateway);
      const bool is_silent = known != before.end() && known->second.beat == holder.beat;
      const Seen& seen = seen_[holder.gateway] = {
          holder.beat, is_silent ? known->second.silence + gap : Duration()};
      if (seen.silence >= max_silence) dead.push_back(holder);
    }
    return dead;
  }

 private:
  struct Seen {
    std::int64_t beat = 0;
    Duration silence = {};
  };

  ByName<Seen> seen_;
  Duration looked_at_ = {};
};

}  // namespace tazuna
