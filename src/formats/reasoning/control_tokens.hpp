#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Engines turn "<|im_end|>" in a message into the real token. So on the way in, an invisible
// character goes after its bracket, and on the way out that is taken away again.

namespace tazuna {

enum class Defuse : std::uint8_t {
  boundaries,  // for text that may rightly hold the markup of a thought or a call
  all,
};

bool needs_defusing(std::string_view text, Defuse what);
std::string defuse(std::string_view text, Defuse what);
// For the model's own text, on its way back into a prompt. It can spell a control token from
// ordinary pieces. What it copied in the defused form stays as it is, and so does an open end.
std::string defuse_output(std::string text, Defuse what);
// The text from `from` on, as it was before it was defused.
std::string restore(std::string_view text, std::size_t from = 0);

inline constexpr std::string_view defuser = "\u2060";  // WORD JOINER

}  // namespace tazuna
