#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/chat/guards.hpp"
#include "base/chat/observed.hpp"
#include "base/chat/transcript.hpp"

namespace tazuna {

// A reply as its client got it.
struct ShownReply {
  std::string_view thought;
  std::string_view answer;
  std::span<const ToolCall> calls;
};

// What these filters and tool rules would have done to the reply, rule by rule.
std::vector<Observed> observe_rules(const OutputRules& rules, std::span<const DeclaredTool> tools,
                                    const ShownReply& reply);

}  // namespace tazuna
