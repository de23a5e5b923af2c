#include "formats/reasoning/leftover.hpp"

#include <utility>

namespace tazuna {
namespace {

// Where the text after a closing tag begins, unless the tag is only spoken of.
std::size_t after_leftover(const ReasoningFormat& format, std::string_view text) {
  const auto close = text.find(format.close);
  if (close == std::string_view::npos) return close;
  const std::string_view before = text.substr(0, close);
  const std::string_view after = text.substr(close + format.close.size());
  const bool quoted = before.ends_with('`') && (after.empty() || after.starts_with('`'));
  return quoted || before.contains(format.open) ? std::string_view::npos
                                                : text.size() - after.size();
}

}  // namespace

std::vector<Delta> LeftoverGuard::feed(Delta delta) {
  if (window_bytes_ == 0) return {std::move(delta)};
  const bool calling = delta.calling;
  const bool is_quoted = text_.ends_with('`') || text_.contains(format_.open);
  if (delta.follows_close && !is_quoted) {
    held_ = {std::move(delta)};
    outcome_ = CloseOutcome::leftover;
    return release();
  }
  text_ += delta.answer;
  held_.push_back(std::move(delta));
  if (const auto start = after_leftover(format_, text_); start != std::string::npos) {
    held_.erase(held_.begin(), held_.end() - 1);
    held_[0].answer = text_.substr(start);
    outcome_ = CloseOutcome::leftover;
    return release();
  }
  if (calling || text_.size() >= window_bytes_) return finish();
  if (mode_ == Mode::only_watch) return std::exchange(held_, {});
  held_tokens_ += held_.back().answer_tokens;
  return {};
}

std::vector<Delta> LeftoverGuard::finish() {
  if (window_bytes_ > 0) outcome_ = CloseOutcome::clean;
  return release();
}

std::vector<Delta> LeftoverGuard::release() {
  window_bytes_ = 0;
  held_tokens_ = 0;
  text_.clear();
  return std::exchange(held_, {});
}

}  // namespace tazuna
