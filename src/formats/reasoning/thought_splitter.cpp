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
    if (start.starts_with(format_->open)) {
      held_ = std::string(start.substr(format_->open.size()));
      place_ = Place::in_thought;
    } else if (format_->open.starts_with(start) && held_.size() < max_blank_bytes_before_tag) {
      return {};
    } else {
      place_ = Place::in_answer;
    }
  }

  Split split;
  if (place_ == Place::in_thought) {
    const auto close = held_.find(format_->close);
    const bool closed = close != std::string::npos;
    split.thought =
        held_.substr(0, closed ? close : held_.size() - unfinished_match(held_, format_->close));
    held_.erase(0, split.thought.size() + (closed ? format_->close.size() : 0));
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
