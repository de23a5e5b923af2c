#include "formats/reasoning/thought_splitter.hpp"

#include <utility>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_blank_bytes_before_tag = 256;

}  // namespace

ThoughtSplitter::Split ThoughtSplitter::feed(std::string_view text) {
  held_ += text;
  if (place_ == Place::before_text) {
    const std::string_view start = trim_start(held_);
    if (start.starts_with(think_open)) {
      held_ = std::string(start.substr(think_open.size()));
      place_ = Place::in_thought;
    } else if (think_open.starts_with(start) && held_.size() < max_blank_bytes_before_tag) {
      return {};
    } else {
      place_ = Place::in_answer;
    }
  }

  Split split;
  if (place_ == Place::in_thought) {
    const auto close = held_.find(think_close);
    const bool closed = close != std::string::npos;
    split.thought =
        held_.substr(0, closed ? close : held_.size() - unfinished_match(held_, think_close));
    held_.erase(0, split.thought.size() + (closed ? think_close.size() : 0));
    if (!closed) return split;
    place_ = Place::in_answer;
  }
  split.answer = std::exchange(held_, {});
  return split;
}

ThoughtSplitter::Split ThoughtSplitter::flush() {
  Split split;
  (place_ == Place::in_thought ? split.thought : split.answer) = std::exchange(held_, {});
  return split;
}

}  // namespace tazuna
