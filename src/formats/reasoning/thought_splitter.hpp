#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/reasoning/reasoning_format.hpp"

namespace tazuna {

// Takes the markers out of text that may be divided anywhere, and tells thought from answer. Only a
// marker at the very start opens a thought, so an answer can speak of markers.
class ThoughtSplitter {
 public:
  enum class Place : std::uint8_t { before_text, in_thought, after_thought, in_answer };
  struct Split {
    std::string thought;
    std::string answer;
  };

  ThoughtSplitter(const ReasoningFormat& format, Place place) : format_(&format), place_(place) {}

  Split feed(std::string_view text);
  // Gives up what was held because it might have become a marker.
  Split flush();
  Place place() const { return place_; }
  bool is_past_thought() const {
    return place_ == Place::after_thought || place_ == Place::in_answer;
  }

 private:
  // Each returns whether the place has changed.
  bool take_opening_marker();
  bool take_thought(std::string& thought);

  const ReasoningFormat* format_;
  Place place_;
  std::string held_;
};

}  // namespace tazuna
