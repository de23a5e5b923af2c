#pragma once

#include <cstdint>
#include <string>

#include "base/util/enum_names.hpp"

namespace tazuna {

// What a profile's `observe` can name.
enum class Guard : std::uint8_t { filters, judge, tool_rules };
inline constexpr EnumNames<Guard, 3> guard_names = {{"filters", "judge", "tool_rules"}};

// What a guard would have done to a reply, had it been enforced. It quotes none of the reply.
struct Observed {
  enum class Action : std::uint8_t { redact, block, reject, no_verdict };
  enum class Part : std::uint8_t { thought, answer, call };

  Guard guard;
  Action action;
  std::string rule;  // where it stands in the profile
  Part part;
  int count = 1;

  bool operator==(const Observed&) const = default;
};
inline constexpr EnumNames<Observed::Action, 4> observed_action_names = {
    {"redact", "block", "reject", "no_verdict"}};
inline constexpr EnumNames<Observed::Part, 3> observed_part_names = {{"thought", "answer", "call"}};

}  // namespace tazuna
