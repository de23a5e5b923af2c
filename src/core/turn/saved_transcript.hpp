#pragma once

#include <optional>
#include <string>

#include "base/chat/transcript.hpp"
#include "core/turn/next_leg.hpp"

namespace tazuna {

// What a turn that did not finish hands on to a repeat of its request.
struct SavedTranscript {
  Transcript transcript;
  TurnProgress progress;
  std::string model;
  std::optional<Tokens> prompt_tokens;

  // As it is stored across a restart.
  std::string to_json() const;
  static std::optional<SavedTranscript> from_json(std::string text);
};

}  // namespace tazuna
