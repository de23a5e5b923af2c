#pragma once

#include <string_view>

#include "base/chat/intent.hpp"

namespace tazuna {

// The built-in verdict. Where it is not clear, a model may know better.
struct RuleVerdict {
  Intent intent;
  bool task_is_clear = false;
  bool web_is_clear = false;
  bool has_sign_of_thought = false;  // some clue points to a task type that needs it
};

// These take the prose of a user's own words.
RuleVerdict read_by_rules(std::string_view prose);
bool has_web_switch(std::string_view prose);
// Whether it is only a short yes, such as "Yes, go ahead".
bool is_short_yes(std::string_view prose);

}  // namespace tazuna
