#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading a template's markup, whatever its family. A marker is one bracketed word of it, such as
// <|im_end|>, [INST] or ]~b].

namespace tazuna {

std::vector<std::string_view> markers_in(std::string_view text);
// Each is empty unless the marker is at that end of the text, blanks aside.
std::string_view first_marker(std::string_view text);
std::string_view last_marker(std::string_view text);
// </think> for <think>, and [/THINK] for [THINK]. Empty for a marker of any other form.
std::string closing_tag_of(std::string_view marker);

std::string_view leading_blanks(std::string_view text);
std::string_view trailing_blanks(std::string_view text);

// Templates are careless with blanks, so these two pass over them.
// How much of `one` agrees with the start of `other`.
std::size_t shared_length(std::string_view one, std::string_view other);
// What follows `start`, if the text begins with that.
std::optional<std::string_view> text_beyond(std::string_view text, std::string_view start);

}  // namespace tazuna
