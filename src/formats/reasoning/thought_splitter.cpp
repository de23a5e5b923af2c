#include "formats/reasoning/thought_splitter.hpp"

#include <utility>

#include "base/util/text.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_blank_bytes_before_marker = 256;

}  // namespace

ThoughtSplitter::Split ThoughtSplitter::feed(std::string_view text) {
  held_ += text;
  Split split;
  while (place_ != Place::in_answer) {
    const bool has_moved =
        place_ == Place::in_thought ? take_thought(split.thought) : take_opening_marker();
    if (!has_moved) return split;
  }
  const std::string_view end = format_->answer_close;
  const std::size_t unsure = held_.ends_with(end) ? end.size() : unfinished_match(held_, end);
  split.answer = held_.substr(0, held_.size() - unsure);
  held_.erase(0, split.answer.size());
  return split;
}

bool ThoughtSplitter::take_opening_marker() {
  const std::string_view start = trim_start(held_);
  bool may_become_marker = false;
  for (const auto& [marker, place] : {std::pair{trim(format_->open), Place::in_thought},
                                      {trim(format_->answer_open), Place::in_answer}}) {
    if (marker.empty()) continue;
    if (start.starts_with(marker)) {
      held_ = std::string(start.substr(marker.size()));
      place_ = place;
      return true;
    }
    may_become_marker = may_become_marker || marker.starts_with(start);
  }
  if (may_become_marker && held_.size() < max_blank_bytes_before_marker) return false;
  place_ = Place::in_answer;
  return true;
}

bool ThoughtSplitter::take_thought(std::string& thought) {
  const std::string& close = format_->close;
  const auto end = held_.find(close);
  const bool is_closed = end != std::string::npos;
  const std::size_t length = is_closed ? end : held_.size() - unfinished_match(held_, close);
  thought.append(held_, 0, length);
  held_.erase(0, length + (is_closed ? close.size() : 0));
  if (is_closed) place_ = format_->answer_open.empty() ? Place::in_answer : Place::after_thought;
  return is_closed;
}

ThoughtSplitter::Split ThoughtSplitter::flush() {
  std::string held = std::exchange(held_, {});
  // Text that ends between two markers of one sequence has ended in markup.
  if (place_ == Place::after_thought || !first_marker(held).empty()) return {};
  if (place_ == Place::in_thought) return {std::move(held), {}};
  return {{}, std::move(held)};
}

}  // namespace tazuna
