#include "core/budget/early_exit.hpp"

#include <algorithm>
#include <chrono>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

constexpr Tokens growth_between_trials = 8;  // the thought grows by an eighth
constexpr Tokens thought_per_cost = 10;
// Below this a pause's length is mostly noise, and nobody waits for it.
constexpr Duration min_time_per_token = std::chrono::milliseconds(5);
constexpr std::size_t max_searched_reply_bytes = 16'384;

}  // namespace

std::string normalised_answer(std::string_view text) {
  static const Pattern fraction(R"(\\[dt]frac)", "frac");
  static const Pattern thousands(R"((\d)(?:,|\{,\})(\d\d\d))", ",");
  static const Pattern decoration(R"(\\(?:text(?:bf)?|math(?:rm|bf)|left|right|[$%,;! ])|[\s$%*])");
  static const Pattern zero_fraction(R"((\d)\.0+\b)", ".0");
  std::string plain = fraction.replace_all(lowercase(text), R"(\\frac)");
  plain = thousands.replace_all(thousands.replace_all(std::move(plain), R"(\1\2)"), R"(\1\2)");
  plain = zero_fraction.replace_all(std::move(plain), R"(\1)");
  return std::string(trim(decoration.replace_all(std::move(plain), ""), "{}"));
}

std::optional<Tokens> EarlyExit::next_trial_at() const {
  const bool has_all_stops = std::ranges::all_of(stops_, &std::optional<Stop>::has_value);
  if (settled() || has_all_stops || trials_without_answer_ >= max_trials_without_answer) {
    return std::nullopt;
  }
  if (!last_due_at_) return first_trial_at;
  const Tokens step = std::max(min_tokens_between_trials, *last_due_at_ / growth_between_trials);
  return std::max(*last_due_at_ + step, thought_per_cost * (cost_ - first_cost_));
}

bool EarlyExit::on_trial(Tokens thought_tokens, const Trial& trial) {
  last_due_at_ = thought_tokens;
  ++trials_;
  trials_without_answer_ += trial.box.empty() ? 1 : 0;
  trial_tokens_ += trial.tokens;
  charge(trial.tokens);
  for (std::size_t i = 0; i < stop_rules.size(); ++i) {
    if (!stops_[i] && stop_rules[i].is_met_by(trial)) stops_[i] = {thought_tokens, trial.box};
  }
  return settled().has_value();
}

bool EarlyExit::wants_last_trial() const {
  return !plan_.cuts && !last_box_ && std::ranges::any_of(stops_, &std::optional<Stop>::has_value);
}

void EarlyExit::on_last_trial(const Trial& trial) {
  ++trials_;
  trial_tokens_ += trial.tokens;
  cost_ += trial.tokens;
  last_box_ = trial.box;
}

void EarlyExit::charge(Tokens tokens) {
  cost_ += tokens;
  charged_in_pause_ += tokens;
  if (trials_ <= 1 && pauses_ <= 1) first_cost_ = cost_;
}

void EarlyExit::begin_leg(bool follows_pause) {
  pauses_ += follows_pause ? 1 : 0;
  is_timing_pause_ = follows_pause && latest_;
  if (!is_timing_pause_) leg_start_.reset();
}

void EarlyExit::on_output(Tokens tokens, Duration now) {
  if (std::exchange(is_timing_pause_, false) && leg_start_) {
    const Tokens in_leg = std::max<Tokens>(latest_->tokens - leg_start_->tokens, 1);
    const Duration per_token =
        std::max((latest_->time - leg_start_->time) / in_leg, min_time_per_token);
    // A pause that is longer than all the thought so far was a wait for something else.
    const Tokens missed = std::min((now - latest_->time) / per_token, latest_->tokens);
    charge(std::max<Tokens>(missed - charged_in_pause_, 0));
    leg_start_.reset();
  }
  charged_in_pause_ = 0;
  latest_ = {tokens, now};
  if (!leg_start_) leg_start_ = latest_;
}

const std::optional<EarlyExit::Stop>& EarlyExit::settled() const {
  static const std::optional<Stop> none;
  return plan_.cuts ? stops_.at(plan_.rule) : none;
}

std::string EarlyExit::conclusion() const {
  return settled() ? plan_.cue + settled()->box : "";
}

bool EarlyExit::is_answer_in(std::string_view reply) const {
  return settled() && normalised_answer(excerpt(reply, max_searched_reply_bytes))
                          .contains(normalised_answer(settled()->box));
}

EarlyExitOutcome EarlyExit::outcome(Tokens thought_tokens, bool is_whole,
                                    Tokens answer_tokens) const {
  EarlyExitOutcome found{plan_.rule, !plan_.cuts, trials_, trial_tokens_, cost_, answer_tokens};
  if (settled()) {
    found.settled_at = settled()->at;
    // A model that is cut short may go on reasoning in its answer, so that counts too.
    found.spared_tokens = plan_.usual_remainder - answer_tokens;
  }
  if (plan_.cuts || !is_whole || wants_last_trial()) return found;

  found.stops.emplace();
  for (std::size_t i = 0; i < stop_rules.size(); ++i) {
    if (!stops_[i]) continue;
    const bool changed = normalised_answer(stops_[i]->box) != normalised_answer(*last_box_);
    found.stops->at(i) = {std::max<Tokens>(thought_tokens - stops_[i]->at, 0), changed};
  }
  return found;
}

}  // namespace tazuna
