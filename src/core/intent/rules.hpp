#pragma once

#include <string_view>

#include "base/chat/intent.hpp"

namespace tazuna {

// The built-in verdict. Where it is not clear, a model may know better.
struct RuleVerdict {
  Intent intent;
  bool task_is_clear = false;
  bool web_is_clear = false;
};

// Both take the prose of a user's own words.
RuleVerdict read_by_rules(std::string_view prose);
bool has_web_switch(std::string_view prose);

}  // namespace tazuna
