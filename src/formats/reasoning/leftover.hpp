#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/chat/leg.hpp"
#include "formats/reasoning/reasoning_format.hpp"

namespace tazuna {

// Whether the model went straight to its answer when its thought was closed for it.
enum class CloseOutcome : std::uint8_t { clean, leftover };

// A model whose thought was closed for it may go on thinking, and then close it a second time.
// This watches the opening of the answer for that, and can hold it until it is known to be answer.
class LeftoverGuard {
 public:
  enum class Mode : std::uint8_t { hold, only_watch };

  // Lets everything through.
  LeftoverGuard() = default;
  // Watches until the answer is `window_bytes` long.
  LeftoverGuard(ReasoningFormat format, std::size_t window_bytes, Mode mode = Mode::hold)
      : format_(std::move(format)), window_bytes_(window_bytes), mode_(mode) {}

  // Each returns what may now go on as answer.
  std::vector<Delta> feed(Delta delta);
  // The model has finished its answer.
  std::vector<Delta> finish();
  // Releases the held text of an answer that was cut short. It gives no outcome.
  std::vector<Delta> release();

  std::string_view held_text() const { return mode_ == Mode::hold ? std::string_view(text_) : ""; }
  Tokens held_tokens() const { return held_tokens_; }
  // Given once, as soon as it is known.
  std::optional<CloseOutcome> take_outcome() { return std::exchange(outcome_, std::nullopt); }

 private:
  ReasoningFormat format_;
  std::size_t window_bytes_ = 0;
  Mode mode_ = Mode::hold;
  std::vector<Delta> held_;
  Tokens held_tokens_ = 0;
  std::string text_;
  std::optional<CloseOutcome> outcome_;
};

inline constexpr int clean_closes_to_trust = 20;

// One model's latest closes. Holding an answer is worth its delay only if leftovers do occur.
class CloseHistory {
 public:
  void add(CloseOutcome outcome) {
    clean_in_a_row_ =
        outcome == CloseOutcome::clean ? std::min(clean_in_a_row_ + 1, clean_closes_to_trust) : 0;
  }
  bool closes_cleanly() const { return clean_in_a_row_ == clean_closes_to_trust; }

 private:
  int clean_in_a_row_ = 0;
};

}  // namespace tazuna
