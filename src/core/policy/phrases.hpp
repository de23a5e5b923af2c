#pragma once

#include <string_view>

#include "core/policy/language.hpp"

namespace tazuna {

// What the gateway writes itself. It is in the language of the conversation, also inside a thought,
// because models tend to answer in the language that they last thought in.
struct Phrases {
  std::string_view wrap_up;       // closes a thought
  std::string_view final_answer;  // the heading of a trial's cue
  std::string_view web_offer;
};

const Phrases& phrases_in(Language language);

}  // namespace tazuna
