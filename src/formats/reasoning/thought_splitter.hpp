#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/reasoning/reasoning_format.hpp"

namespace tazuna {

// Splits an inline thought off text that may be divided anywhere. Only a tag at the very start
// opens a thought, so an answer can speak of tags.
class ThoughtSplitter {
 public:
  enum class Place : std::uint8_t { before_text, in_thought, in_answer };
  struct Split {
    std::string thought;
    std::string answer;
  };

  ThoughtSplitter(const ReasoningFormat& format, Place place) : format_(&format), place_(place) {}

  Split feed(std::string_view text);
  // Gives up what was held because it might have become a tag.
  Split flush();
  Place place() const { return place_; }

 private:
  const ReasoningFormat* format_;
  Place place_;
  std::string held_;
};

}  // namespace tazuna
