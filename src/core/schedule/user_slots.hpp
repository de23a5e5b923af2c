#pragma once

#include <algorithm>
#include <optional>

#include "base/chat/priority.hpp"

namespace tazuna {

// One user's or one team's turns against their limits.concurrent. Within that, their more urgent
// turns go first.
struct UserSlots {
  std::optional<int> limit;
  ByPriority<int> running = {};
  ByPriority<int> waiting = {};

  bool is_idle() const {
    return std::ranges::all_of(priorities,
                               [&](Priority it) { return running[it] == 0 && waiting[it] == 0; });
  }
  int all_running() const {
    int count = 0;
    for (const int legs : running) count += legs;
    return count;
  }
  int waiting_before(Priority priority) const { return sum_before(waiting, priority); }

  bool may_start(Priority priority) const {
    return !limit || all_running() + waiting_before(priority) < *limit;
  }
  // Of that class's waiting turns, how many the limit lets start, in place of less urgent legs if
  // need be.
  int startable(Priority priority) const {
    if (!limit) return waiting[priority];
    return std::clamp(*limit - taken_up_to(priority), 0, waiting[priority]);
  }
  // The least urgent class that runs more legs than the more urgent ones leave it.
  std::optional<Priority> class_over_limit() const {
    std::optional<Priority> over;
    for (const Priority priority : priorities) {
      if (limit && running[priority] > 0 && taken_up_to(priority) > *limit) over = priority;
    }
    return over;
  }

 private:
  // That class's legs, and all turns of the more urgent ones.
  int taken_up_to(Priority priority) const {
    return sum_before(running, priority) + waiting_before(priority) + running[priority];
  }
  static int sum_before(const ByPriority<int>& counts, Priority last) {
    int sum = 0;
    for (const Priority it : priorities) sum += is_more_urgent(it, last) ? counts[it] : 0;
    return sum;
  }
};

}  // namespace tazuna
