#pragma once

#include <functional>
#include <memory>

#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/live_turn.hpp"

namespace tazuna {

// The engine's side of clients' turns: legs and judgements, until each turn is over.
class RunningTurns {
 public:
  explicit RunningTurns(Fleet& fleet) : fleet_(fleet) {}

  // `on_over` runs before the next turn can use the slot, however slowly the client reads.
  void start(std::shared_ptr<LiveTurn> live, SharedSettings settings,
             std::function<void()> on_over);
  // The turns that wait or run, by id, and so the oldest first.
  const ByName<LiveTurn*>& all() const { return all_; }
  void cancel_all(const Error& error) const;
  // Ends each turn that waits for a slot, if there is a refusal for it.
  void end_waiting(const std::function<std::optional<Error>(const LiveTurn&)>& refusal_of) const;

 private:
  net::Task<> run(std::shared_ptr<LiveTurn> live, SharedSettings settings,
                  std::function<void()> on_over);

  Fleet& fleet_;
  ByName<LiveTurn*> all_;
};

}  // namespace tazuna
