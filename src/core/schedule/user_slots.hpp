#pragma once

#include <optional>

#include "base/chat/priority.hpp"

namespace tazuna {

// One user's turns against their limits.concurrent. Within that, their more urgent turns go first.
struct UserSlots {
  std::optional<int> limit;
  ByPriority<int> running = {};
  ByPriority<int> waiting = {};

  int all_running() const {
    int count = 0;
    for (const int legs : running) count += legs;
    return count;
  }
  int waiting_before(Priority priority) const { return sum_before(waiting, priority); }

  bool may_start(Priority priority) const {
    return !limit || all_running() + waiting_before(priority) < *limit;
  }
  // The least urgent class that runs more legs than the more urgent ones leave it.
  std::optional<Priority> class_over_limit() const {
    std::optional<Priority> over;
    for (const Priority priority : priorities) {
      const int wanted =
          sum_before(running, priority) + waiting_before(priority) + running[priority];
      if (limit && running[priority] > 0 && wanted > *limit) over = priority;
    }
    return over;
  }

 private:
  static int sum_before(const ByPriority<int>& counts, Priority priority) {
    int sum = 0;
    for (const Priority other : priorities)
      sum += is_more_urgent(other, priority) ? counts[other] : 0;
    return sum;
  }
};

}  // namespace tazuna
