#pragma once

#include <optional>

#include "base/chat/units.hpp"

namespace tazuna {

// The soft thinking budget that a turn holds. It doubles up to the ceiling.
class Grant {
 public:
  Grant(Tokens first, Tokens ceiling) : tokens_(first), ceiling_(ceiling) {}

  // Doubles until it holds a thought of this length, or is at the ceiling.
  void cover(Tokens thought_tokens);
  void extend();
  // Lowers the ceiling so that the answer still fits in the `room` that the prompt leaves.
  void leave_room(Tokens room, std::optional<Tokens> answer_limit);

  Tokens tokens() const { return tokens_; }
  Tokens ceiling() const { return ceiling_; }
  int extensions() const { return extensions_; }

 private:
  Tokens tokens_;
  Tokens ceiling_;
  int extensions_ = 0;
};

}  // namespace tazuna
