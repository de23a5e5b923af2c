#pragma once

#include <cstdint>
#include <expected>
#include <string>

#include "base/chat/guards.hpp"
#include "base/util/enum_names.hpp"

namespace tazuna {

enum class RedactSet : std::uint8_t { secrets, emails, cards };
inline constexpr EnumNames<RedactSet, 3> redact_set_names = {{"secrets", "emails", "cards"}};

FilterRule rule_for(RedactSet set);

// An operator's expression, folded as the text will be. The error says what is allowed.
std::expected<StreamPattern, std::string> parse_filter(const std::string& source);

}  // namespace tazuna
