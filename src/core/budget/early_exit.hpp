#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/chat/early_exit.hpp"

namespace tazuna {

inline constexpr Tokens first_trial_at = 256;
inline constexpr Tokens min_tokens_between_trials = 128;
inline constexpr int max_trials_without_answer = 3;

// An answer, less the ways in which one model writes the same one twice.
std::string normalised_answer(std::string_view text);

// The trials of one thought: when the next is due, and what they have shown.
class EarlyExit {
 public:
  explicit EarlyExit(EarlyExitPlan plan) : plan_(std::move(plan)) {}

  // The thought's length at which it is to pause. Nothing, if it is to be left alone from here on.
  std::optional<Tokens> next_trial_at() const;
  // Returns whether the thought is to be closed.
  bool on_trial(Tokens thought_tokens, const Trial& trial);
  // A trial was due, and could not be had.
  void skip_trial(Tokens thought_tokens) { last_due_at_ = thought_tokens; }

  // An audit ends with a trial on the whole thought, to compare the earlier answers with.
  bool wants_last_trial() const;
  void on_last_trial(const Trial& trial);

  // These time the pauses. An engine that loses its cache at each makes them far longer.
  void on_output(Tokens tokens, Duration now);
  void begin_leg(bool follows_pause);

  bool has_paused() const { return pauses_ > 0 || trials_ > 0; }
  const EarlyExitPlan& plan() const { return plan_; }
  // The cue and the answer, as the model's last paragraph. Empty unless the answer has settled.
  std::string conclusion() const;
  // `is_whole` says that the turn was answered.
  EarlyExitOutcome outcome(Tokens thought_tokens, bool is_whole, Tokens answer_tokens) const;
  bool is_answer_in(std::string_view reply) const;

 private:
  struct Stop {
    Tokens at;
    std::string box;
  };
  struct Moment {
    Tokens tokens;
    Duration time;
  };

  void charge(Tokens tokens);
  const std::optional<Stop>& settled() const;

  EarlyExitPlan plan_;
  std::array<std::optional<Stop>, stop_rules.size()> stops_;  // where each rule was first met
  std::optional<std::string> last_box_;
  std::optional<Tokens> last_due_at_;
  int trials_ = 0;
  int pauses_ = 0;  // that a leg has followed
  int trials_without_answer_ = 0;
  Tokens trial_tokens_ = 0;
  Tokens cost_ = 0;
  Tokens first_cost_ = 0;
  Tokens charged_in_pause_ = 0;
  std::optional<Moment> leg_start_;
  std::optional<Moment> latest_;
  bool is_timing_pause_ = false;
};

}  // namespace tazuna
