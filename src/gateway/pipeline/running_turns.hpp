#pragma once

#include <memory>

#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/live_turn.hpp"

namespace tazuna {

// The engine's side of clients' turns: legs and judgements, until each turn is over.
class RunningTurns {
 public:
  explicit RunningTurns(Fleet& fleet) : fleet_(fleet) {}

  void start(std::shared_ptr<LiveTurn> live, SharedSettings settings);
  // The turns that wait or run, by id, and so the oldest first.
  const ByName<LiveTurn*>& all() const { return all_; }
  void cancel_all(const Error& error) const;

 private:
  net::Task<> run(std::shared_ptr<LiveTurn> live, SharedSettings settings);

  Fleet& fleet_;
  ByName<LiveTurn*> all_;
};

}  // namespace tazuna
