#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/chat/leg.hpp"
#include "base/chat/model_text.hpp"
#include "base/chat/plan.hpp"
#include "core/budget/grant.hpp"
#include "core/budget/loop_detector.hpp"
#include "core/turn/next_leg.hpp"

namespace tazuna {

// A turn's thought, and the budget that it is held to.
class Thought {
 public:
  explicit Thought(const Plan& plan);
  void resume(const Transcript& transcript, const TurnProgress& progress);

  // `unreported_lead` is as in LegCapabilities. Returns why the thought must now be closed, if so.
  std::optional<ThoughtEnd> add(const Delta& delta, std::string_view unreported_lead);
  // What the engine's final count adds to the deltas.
  void add_tokens(Tokens tokens);
  void add_discarded_tokens(Tokens tokens) { discarded_tokens_ += tokens; }
  void set_lead(std::string lead) { written_.lead = std::move(lead); }
  void set_others_wait(bool others_wait) { others_wait_ = others_wait; }

  // Does nothing to a thought that is not open.
  void close(ThoughtEnd end);
  // Closes it after its last whole paragraph, with this as its conclusion.
  void settle(std::string conclusion);
  // The answer has begun. Returns the tokens of an empty pair of tags, which are no thought.
  Tokens end_naturally();
  // The answer is whole, so no more thought can come.
  void finish() { came_late_ = false; }
  // For a prompt that is too long. Returns whether there was anything left to take out.
  bool shorten();
  // If it has no text, forgets its tokens and, unless `keeps_lead`, its blank lines.
  void drop_if_empty(bool keeps_lead);
  // For an engine that cannot continue it.
  void start_again();

  const std::string& text() const { return written_.text; }
  const std::string& lead() const { return written_.lead; }
  Tokens tokens() const { return tokens_; }
  Grant& grant() { return grant_; }
  const Grant& grant() const { return grant_; }
  bool is_open() const { return !is_over_ && !text().empty(); }
  // It has ended, or the answer began without one.
  bool is_over() const { return is_over_; }
  // Whether thought came after the answer began, so that more may.
  bool came_late() const { return came_late_; }
  bool is_at_ceiling() const { return tokens_ >= grant_.ceiling(); }
  bool was_shortened() const { return shortenings_ > 0; }
  ThoughtEnd end() const { return is_open() ? ThoughtEnd::unfinished : end_; }
  // Without `redo` and `correction`, which Retries holds.
  TurnProgress progress() const;

 private:
  bool concludes_when_busy_;
  bool breaks_loops_;
  Grant grant_;
  LoopDetector loops_;
  ModelText written_;
  std::string conclusion_;
  Tokens tokens_ = 0;
  Tokens discarded_tokens_ = 0;
  ThoughtEnd end_ = ThoughtEnd::none;
  int shortenings_ = 0;
  bool is_over_ = false;
  bool came_late_ = false;
  bool others_wait_ = false;
};

}  // namespace tazuna
