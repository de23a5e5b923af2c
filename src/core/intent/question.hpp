#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/intent/rules.hpp"

// What the small model is asked, and what becomes of its reply.

namespace tazuna {

std::string intent_question(std::string_view model, std::string_view prose);
std::optional<Intent> read_verdict(std::string reply);

// The model decides only what the rules left unclear.
Intent combine(const RuleVerdict& reading, const Intent& verdict);

}  // namespace tazuna
