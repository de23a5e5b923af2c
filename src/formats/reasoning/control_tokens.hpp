#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/wire/pattern.hpp"

// Engines turn "<|im_end|>" in a message into the real token. So on the way in, an invisible
// character goes after its first one, and on the way out that is taken away again.

namespace tazuna {

inline constexpr std::string_view defuser = "\u2060";  // WORD JOINER

enum class Defuse : std::uint8_t {
  boundaries,  // for text that may rightly hold the markup of a thought or a call
  all,
};

// Those that many families share, and any more that one model's template has.
class ControlTokens {
 public:
  using Markers = std::set<std::string, std::less<>>;

  ControlTokens() = default;
  ControlTokens(const Markers& boundaries, Markers markup);

  bool found_in(std::string_view text, Defuse what) const;
  std::string defuse(std::string_view text, Defuse what) const;
  // For the model's own text, on its way back into a prompt. It can spell a control token from
  // ordinary pieces. What it copied in the defused form stays as it is, and so does an open end.
  std::string defuse_output(std::string text, Defuse what) const;

 private:
  const std::optional<Pattern>& own(Defuse what) const;
  std::vector<std::size_t> places_to_defuse(std::string_view text, Defuse what) const;

  std::optional<Pattern> own_boundaries_;
  std::optional<Pattern> own_all_;
};

// The text from `from` on, as it was before it was defused.
std::string restore(std::string_view text, std::size_t from = 0);
// An expression for this markup, defused or not.
std::string markup_pattern(std::string_view markup);

}  // namespace tazuna
