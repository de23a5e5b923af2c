#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/wire/pattern.hpp"

// Folding makes text that looks alike read alike: it is NFKC, less invisible characters and less
// marks on ASCII. So ＡＢＣ is ABC, with or without a zero-width space in it.

namespace tazuna {

std::string fold(std::string_view text);

// The folded form of a text that is still being written, and the way back to that text.
class Folding {
 public:
  // `text` starts with what was given before. Unless it is `whole`, a last character that a mark
  // could change is left for later.
  void extend(std::string_view text, bool whole);

  const std::string& text() const { return folded_; }
  // The part of the original that a part of the folded text came from.
  Span origin(Span folded) const;
  // Where the original of this place begins. At the end, that is all that was folded.
  std::size_t origin(std::size_t place) const;

 private:
  // Characters that folding changed, or that belong together. All others map byte for byte.
  struct Change {
    Span folded;
    Span original;
  };

  Span origin_of_byte(std::size_t place) const;

  std::string folded_;
  std::vector<Change> changes_;
  std::size_t consumed_ = 0;
};

}  // namespace tazuna
