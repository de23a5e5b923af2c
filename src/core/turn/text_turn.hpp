#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/chat/prompt.hpp"
#include "core/budget/early_exit.hpp"
#include "core/guard/judge.hpp"
#include "core/turn/answer.hpp"
#include "core/turn/client_output.hpp"
#include "core/turn/output_checks.hpp"
#include "core/turn/retries.hpp"
#include "core/turn/saved_transcript.hpp"
#include "core/turn/thought.hpp"
#include "core/turn/turn.hpp"
#include "formats/reasoning/leftover.hpp"

namespace tazuna {

inline constexpr std::size_t max_blank_bytes = 4096;  // before a thought or an answer

// A chat or a completion: a transcript, continued over legs. The parts keep their own rules, and
// this decides what follows from them.
class TextTurn final : public Turn {
 public:
  TextTurn(Plan plan, const Prompt& prompt, Age age = Duration::zero);
  // Before the first leg. The client gets the saved text as if it were new. Unless that
  // `was_charged` in an earlier row of the ledger, it counts as this turn's.
  void resume(const SavedTranscript& saved, bool was_charged = true);

  // An answer stays with the model that began it.
  std::span<const ModelChoice> models() const override;
  std::optional<LegOrder> begin_leg(const LegPlace& place) override;
  // The two halves of NextAction::run_trial. There is no `trial` if it was broken off.
  LegOrder order_trial();
  NextAction on_trial(const std::optional<Trial>& trial, std::span<const CallUsage> calls);
  // The two halves of NextAction::check_answer, and both at once.
  AnswerCheck begin_check() const;
  NextAction on_checked(AnswerCheck check);
  NextAction check_now();
  NextAction on_judgement(const Judgement& judgement);
  // Whether turns of its priority or a higher one wait for the engine, from now on.
  void set_others_wait(bool others_wait) { thought_.set_others_wait(others_wait); }

  Output take_output(std::size_t max_bytes) override;
  std::size_t output_bytes() const override;
  // How the model took the closing of its thought. Given once, as soon as it is known.
  std::optional<CloseOutcome> take_close_outcome() { return std::exchange(close_outcome_, {}); }

  bool has_begun() const override { return !thought_.text().empty() || thought_.is_over(); }
  bool is_answering() const { return thought_.is_over() || !plan().thinks; }
  PreemptionCost preemption_cost() const override;
  const Grant& grant() const { return thought_.grant(); }
  // What the model is told of its last output, if a guard rejected that.
  const std::string& correction() const { return retries_.correction; }
  Transcript transcript() const;
  // The answer after the filters.
  const std::string& shown_answer() const { return output_.answer(); }
  // The calls that a client is given: real ones, and those that it runs from the answer's text.
  std::vector<ToolCall> shown_calls() const;
  const std::string& shown_thought() const { return output_.thought(); }
  // What follows the answer once the turn is over: a blank line and the offer of the web, or
  // nothing.
  const std::string& web_offer() const { return output_.last_line(); }
  Tally tally() const override;
  // What another try could go on from. Nothing, before it has begun and once its answer has ended.
  std::optional<SavedTranscript> checkpoint() const;
  // Once it is over: what is worth saving, in case the client sends the request again.
  std::optional<SavedTranscript> worth_saving() const;

 private:
  // What lasts for one leg.
  struct Leg {
    LegCapabilities capabilities = {};
    Goal goal = Goal::start;
    Tokens prefilled_tokens = 0;
    bool has_empty_thought = false;
    bool dropped_leftover = false;
    bool pauses = false;  // its limit is the next trial
  };

  // text_turn.cpp: a leg's beginning, and text as it comes.
  bool fit_transcript_to_engine();
  LegOrder order_leg() const;
  void watch_for_leftover(const ReasoningFormat& format);
  void take_delta(Delta delta) override;
  void add_thought(const Delta& delta);
  void add_answer(std::vector<Delta> deltas);
  void pass_output();
  void drop_answer();
  void drop_unfinished_output() override;
  std::optional<Tokens> prefilled_tokens() const override;
  TurnProgress progress() const;
  std::size_t kept_bytes() const;
  bool has_answer() const;
  bool can_continue_answer() const;
  bool answer_must_end() const;

  // text_turn_endings.cpp: what follows a leg.
  void take_ending(Ending ending) override;
  void on_finished(std::vector<ToolCall> calls);
  void on_engine_limit();
  void on_max_tokens(bool had_second_thought);
  void on_overthought();
  void on_repetition();
  void on_too_long(Error cause);
  void on_refused(Error cause);
  void on_answer_end(Answer::Added cause);
  void cut_answer(LegEnd end, Finish how, std::optional<Error> if_empty);
  void end_answer(LegEnd end, Finish how, std::optional<Error> if_empty);
  void check_answer(LegEnd end, Finish how);
  void take_verdict(const OutputChecks::Verdict& verdict);
  void reject(const Objection& objection);
  void retry_with(LegEnd end, std::string_view correction, Error if_never_corrected);
  void try_again(LegEnd end);

  // text_turn_trials.cpp: ending the thought early.
  void limit_to_next_trial(LegOrder& order);
  void on_pause();
  bool begin_last_trial(Finish how);
  // The audits are of the first model only.
  bool is_on_audited_model() const { return &model() == plan().models.data(); }
  std::optional<EarlyExitOutcome> early_exit_outcome() const;

  bool has_prefill_;
  bool streams_answer_;
  Thought thought_;
  Answer answer_;
  LeftoverGuard leftover_;
  Retries retries_;
  OutputChecks checks_;
  ClientOutput output_;
  Leg leg_;
  std::optional<EarlyExit> early_exit_;
  std::size_t tried_bytes_ = 0;  // of the thought, at the latest trial
  Duration trial_start_ = {};
  std::optional<CloseOutcome> close_outcome_;
  Tokens resumed_tokens_ = 0;
  Tokens already_charged_tokens_ = 0;
  Tokens saved_tokens_ = 0;
};

}  // namespace tazuna
