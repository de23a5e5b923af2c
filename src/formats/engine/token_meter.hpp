#pragma once

#include <optional>

#include "base/chat/leg.hpp"
#include "formats/engine/chunk.hpp"

namespace tazuna {

// Shares a stream's tokens out among its deltas: by the engine's running count where it gives
// one, else by an estimate that its final count corrects.
class TokenMeter {
 public:
  void observe(const Chunk& chunk);
  // Gives the delta all tokens that were observed and not yet shared out.
  void charge(Delta& delta);
  void settle(Ending& ending) const;
  CallUsage usage() const { return {prompt_tokens_, cached_tokens_, generated_}; }

 private:
  std::optional<Tokens> prompt_tokens_;
  std::optional<Tokens> cached_tokens_;
  std::optional<Tokens> reasoning_tokens_;
  Tokens generated_ = 0;
  Tokens charged_ = 0;
  Tokens charged_to_thought_ = 0;
  bool estimated_ = false;
  bool answering_ = false;
};

}  // namespace tazuna
