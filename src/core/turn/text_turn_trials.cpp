// How a text turn pauses its thought for a trial, and what it does with the result.

#include <algorithm>

#include "core/turn/text_turn.hpp"
#include "formats/reasoning/final_answer.hpp"

namespace tazuna {

// The engine's own limit makes the pause, since a hang-up can cost its cache or its slot.
void TextTurn::limit_to_next_trial(LegOrder& order) {
  if (!early_exit_) return;
  early_exit_->begin_leg(last_leg_end() == LegEnd::paused);
  const bool thinks = order.thinks && !thought_.is_over();
  const bool can_go_on = leg_.capabilities.continues_thought && leg_.capabilities.closes_thought &&
                         leg_.capabilities.continues_answer;
  const std::optional<Tokens> due = early_exit_->next_trial_at();
  if (!thinks || !can_go_on || !is_on_audited_model() || !due) return;

  const Tokens until_due = std::max(*due - thought_.tokens(), min_tokens_between_trials);
  if (thought_.tokens() + until_due >= grant().ceiling()) return;
  order.max_tokens = until_due;
  leg_.pauses = true;
}

// The model may have begun its answer meanwhile.
void TextTurn::on_pause() {
  if (!answer_.written().lead.empty()) thought_.end_naturally();
  if (thought_.is_at_ceiling()) thought_.close(ThoughtEnd::ceiling);
  try_again(LegEnd::paused);
  if (next() != NextAction::run_leg || !thought_.is_open()) return;
  if (whole_paragraphs(thought_.text()).size() > tried_bytes_) {
    set_next(NextAction::run_trial);
  } else {
    early_exit_->skip_trial(thought_.tokens());
  }
}

// It comes after the answer, so a stream's text is not held up by it. The reply's end is.
bool TextTurn::begin_last_trial(Finish how) {
  const bool is_wanted = early_exit_ && early_exit_->wants_last_trial() &&
                         !thought_.was_shortened() && leg_.capabilities.continues_thought &&
                         is_on_audited_model();
  if (!is_wanted) return false;
  thought_.finish();
  answer(LegEnd::finished, how);
  set_next(NextAction::run_trial);
  return true;
}

LegOrder TextTurn::order_trial() {
  std::string thought(thought_.is_open() ? whole_paragraphs(thought_.text()) : thought_.text());
  tried_bytes_ = thought.size();
  trial_start_ = age();
  add_paragraph(thought, early_exit_->plan().cue);
  return {.goal = Goal::continue_thought,
          .thinks = true,
          .thought = std::move(thought),
          .max_tokens = max_trial_tokens,
          .thought_lead = thought_.lead(),
          .effort = plan().effort};
}

NextAction TextTurn::on_trial(const std::optional<Trial>& trial, std::span<const CallUsage> calls) {
  if (next() != NextAction::run_trial) return next();
  record_trial(trial_start_, trial.value_or(Trial()).tokens, calls);
  if (thought_.is_over()) {
    if (trial) early_exit_->on_last_trial(*trial);
    set_next(NextAction::check_answer);
    return next();
  }
  // One that failed counts as one with no answer, so that they do not go on failing.
  if (!trial && was_preempted()) {
    early_exit_->skip_trial(thought_.tokens());
  } else if (early_exit_->on_trial(thought_.tokens(), trial.value_or(Trial()))) {
    thought_.settle(early_exit_->conclusion());
  }
  set_next(NextAction::run_leg);
  return next();
}

std::optional<EarlyExitOutcome> TextTurn::early_exit_outcome() const {
  if (!early_exit_) return std::nullopt;
  const bool is_whole = next() == NextAction::send_answer;
  EarlyExitOutcome outcome = early_exit_->outcome(thought_.tokens(), is_whole, answer_.tokens());
  if (is_whole) {
    // Other turns' thoughts may have had more room than this one.
    outcome.spared_tokens =
        std::min(outcome.spared_tokens, grant().ceiling() - outcome.settled_at.value_or(0));
    outcome.kept_answer = early_exit_->is_answer_in(answer_.text());
  } else {
    outcome.spared_tokens = 0;
  }
  return early_exit_->has_paused() ? std::optional(outcome) : std::nullopt;
}

}  // namespace tazuna
