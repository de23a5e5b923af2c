#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/chat/guards.hpp"
#include "base/chat/prompt.hpp"

namespace tazuna {

struct Judgement {
  bool accepts = false;
  std::string reason;
};

// The chat request that asks the judge. The answer is never shortened.
std::string judges_question(const Judge& judge, const Prompt& prompt, std::string_view answer);
std::optional<Judgement> read_judgement(std::string reply);

}  // namespace tazuna
