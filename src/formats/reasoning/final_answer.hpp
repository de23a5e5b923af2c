#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// How a model states its result inside a thought: a heading, and then \boxed{...}.

namespace tazuna {

// The start of such a paragraph. The model goes on with the box.
std::string final_answer_cue(std::string_view heading);

// The box that `text` begins with, braces included. Nothing while it is still open, and empty if
// the text is no box, or the box holds no single short answer.
std::optional<std::string_view> box_at_start(std::string_view text);

// The thought up to its last blank line. Empty, if it has none.
std::string_view whole_paragraphs(std::string_view thought);

}  // namespace tazuna
