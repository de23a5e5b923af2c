#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/intent/rules.hpp"

// What the small model is asked, and what becomes of its reply.

namespace tazuna {

std::string intent_question(std::string_view model, std::string_view prose);
std::optional<Intent> read_verdict(std::string reply);

// The model decides only what the rules left unclear. Unless it `opens_web`, it only notices that a
// message may want the web.
Intent combine(const RuleVerdict& reading, const Intent& verdict, bool opens_web);

}  // namespace tazuna
