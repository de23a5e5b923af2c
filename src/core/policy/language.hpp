#pragma once

#include <cstdint>
#include <vector>

#include "base/chat/request.hpp"
#include "base/util/enum_names.hpp"

namespace tazuna {

// The languages that their script gives away. Any other, and any case of doubt, is `other`.
enum class Language : std::uint8_t { other, japanese, chinese, korean, russian };
inline constexpr EnumNames<Language, 5> language_names = {
    {"other", "japanese", "chinese", "korean", "russian"}};

// The language that the user expects an answer in. Their latest messages count first, and then the
// rest of the conversation.
Language language_of(const std::vector<Message>& messages);

}  // namespace tazuna
