#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/chat/priority.hpp"
#include "core/schedule/fair_queue.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// The turns that wait for their first leg, held within the queue's limits.
class WaitingRoom {
 public:
  struct Load {
    std::size_t turns = 0;
    std::size_t bytes = 0;
  };

  // A user who holds more than this, and most of the room, is flooding it.
  static constexpr Load flood = {.turns = 16, .bytes = std::size_t{64} << 20};

  explicit WaitingRoom(Load limit) : limit_(limit) {}

  // Lowering the limit refuses no turn that already waits.
  void set_limit(Load limit);

  void enter(TurnId id, const std::string& user, Priority priority, std::size_t bytes);
  // Does nothing for a turn that is not here.
  void leave(TurnId id);
  // While it is over a limit: a turn that it has put out, and that must be refused.
  std::optional<TurnId> shed();

  bool empty() const { return guests_.empty() && holdings_.empty(); }

 private:
  using Holder = std::pair<Priority, std::string>;
  struct Holding {
    Load load;
    std::set<TurnId> turns;
  };
  struct Guest {
    Holder holder;
    std::size_t bytes;
  };

  Load limit_;
  Load tolerated_;  // the least load since the limit was set
  Load load_;
  ByName<Load> by_user_;
  std::map<TurnId, Guest> guests_;
  std::map<Holder, Holding> holdings_;
};

}  // namespace tazuna
