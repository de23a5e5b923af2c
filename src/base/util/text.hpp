#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tazuna {

inline constexpr std::string_view whitespace = " \t\r\n";

std::string_view trim_start(std::string_view text, std::string_view set = whitespace);
std::string_view trim_end(std::string_view text, std::string_view set = whitespace);
std::string_view trim(std::string_view text, std::string_view set = whitespace);
std::string_view without_prefix(std::string_view text, std::string_view prefix);
std::string_view without_suffix(std::string_view text, std::string_view suffix);
std::string lowercase(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view digits);

bool contains(const auto& names, std::string_view name) {
  return std::ranges::find(names, name) != std::ranges::end(names);
}

// At most `bytes` from one end of the text, never splitting a UTF-8 character.
std::string_view utf8_head(std::string_view text, std::size_t bytes);
std::string_view utf8_tail(std::string_view text, std::size_t bytes);
// A text of about `bytes` at most, which has lost its middle if need be.
std::string excerpt(std::string_view text, std::size_t bytes);

// Removes the first character of a non-empty text. A stray byte reads as U+FFFD.
char32_t take_character(std::string_view& text);

// How many bytes at the end of `text` could still grow into `marker`.
std::size_t unfinished_match(std::string_view text, std::string_view marker);

// As a JSON string, which is also how outside text is made safe for one line of a log.
void append_json_string(std::string& out, std::string_view text);
std::string json_string(std::string_view text);
// Outside text for a message: quoted, and cut if long.
std::string in_quotes(std::string_view text);

// For one word of a shell's command.
std::string shell_quoted(std::string_view text);

std::string hex(std::string_view bytes);
// Leaves letters, digits and "._-", so that the result is safe in a header.
std::string percent_encode(std::string_view text);
// Whatever it is given, the result is UTF-8.
std::string percent_decode(std::string_view text);

// Each byte that is no part of a character becomes U+FFFD.
std::string as_utf8(std::string_view bytes);
// As as_utf8(), and it also replaces control characters, which a terminal would obey.
std::string printable(std::string_view bytes);

// As in 2026-12-25T09:30:00.000Z.
std::string utc_time(std::int64_t unix_ms);

}  // namespace tazuna
