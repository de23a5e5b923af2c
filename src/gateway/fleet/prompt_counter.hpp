#pragma once

#include <list>
#include <set>
#include <string>

#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/live_turn.hpp"

namespace tazuna {

// Has engines count prompts. That takes no slot, so it has limits of its own: a few counts at once,
// and of those one for each user.
class PromptCounter {
 public:
  static constexpr std::size_t max_running = 4;
  static constexpr int max_waiting_per_user = 256;

  explicit PromptCounter(Fleet& fleet) : fleet_(fleet) {}

  // As an engine of the model counts them. Failing that, or after a cancel, an estimate, if that is
  // of any use.
  net::Task<Result<Counted>> count(const TurnOwner& owner, const ModelSettings& model,
                                   const Prompt& prompt, bool thinks);

 private:
  class Place;

  void start_next();
  net::Task<Result<Counted>> ask_engines(const TurnOwner& owner, const ModelSettings& model,
                                         const Prompt& prompt, bool thinks);

  Fleet& fleet_;
  std::list<Place*> waiting_;
  std::set<std::string> running_users_;
};

}  // namespace tazuna
