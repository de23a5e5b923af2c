#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/util/text.hpp"

namespace tazuna {

inline constexpr std::size_t max_text_bytes = std::size_t{8} << 20;  // of thought, and of answer

// A thought or an answer as the model wrote it. The blank lines before it are kept apart: no client
// gets them, but the next leg's prompt must have them.
struct ModelText {
  std::string lead = {};
  std::string text = {};

  // The indent of the first line is text. Returns what was added to the text.
  std::string_view append(std::string_view more) {
    const std::size_t before = text.size();
    if (!text.empty()) {
      text += more;
    } else if (const auto first = lead.append(more).find_first_not_of(whitespace);
               first != std::string::npos) {
      text = lead.substr(lead.rfind('\n', first) + 1);
      lead.resize(lead.size() - text.size());
    }
    return std::string_view(text).substr(before);
  }
};

}  // namespace tazuna
