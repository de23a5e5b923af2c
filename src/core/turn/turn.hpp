#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/chat/error.hpp"
#include "base/chat/ledger.hpp"
#include "base/chat/leg.hpp"
#include "base/chat/plan.hpp"
#include "base/chat/request.hpp"
#include "base/chat/transcript.hpp"
#include "core/budget/grant.hpp"
#include "core/budget/loop_detector.hpp"
#include "core/guard/judge.hpp"
#include "core/guard/objection.hpp"
#include "core/turn/client_output.hpp"
#include "core/turn/engine_cost.hpp"
#include "core/turn/next_leg.hpp"
#include "core/turn/saved_transcript.hpp"
#include "core/turn/strikes.hpp"
#include "formats/reasoning/leftover.hpp"

namespace tazuna {

inline constexpr int max_legs = 2000;
// Past this many legs, preemptions in a row share one record, so that they never end a turn.
inline constexpr int max_legs_listed_apart = 200;
inline constexpr int max_fruitless_legs = 3;  // in a row, that ended without failing
inline constexpr int max_rejections = 3;
inline constexpr std::size_t max_text_bytes = std::size_t{8} << 20;  // of thought, and of answer
inline constexpr std::size_t max_blank_bytes = 4096;                 // before either

// One client request as a state machine: a transcript, continued over legs. It is told what
// happened, and its state says what to do next.
class Turn {
 public:
  enum class State : std::uint8_t {
    needs_leg,    // call begin_leg(), once a slot is free
    in_leg,       // feed it. As soon as the state changes, hang up on the engine
    needs_judge,  // show it shown_answer(), with no slot held
    answered,
    failed,
    cancelled,
  };

  // The time since the request arrived. It goes into the tally, and decides nothing.
  using Age = std::function<Duration()>;

  Turn(Plan plan, const Request& request, Age age = Duration::zero);
  // Before the first leg. The client gets the kept text as if it were new.
  void resume(SavedTranscript kept);

  // The models that the next leg may use, best first. An answer stays with the one that began it.
  std::span<const ModelChoice> models() const;
  LegOrder begin_leg(std::string engine, std::string_view model,
                     const LegCapabilities& capabilities);
  // Instead, for a leg whose engine failed before its reach was known. Its ending follows.
  void open_leg(std::string engine);
  // What the engine has counted for this leg so far.
  void on_usage(std::span<const CallUsage> calls);
  // Returns whether the turn is further than it has ever been.
  bool on_delta(Delta delta);
  void on_ending(Ending ending);
  void on_judgement(const Judgement& judgement);
  // Whether turns of its priority or a higher one wait for the engine, from now on.
  void set_busy(bool busy) { busy_ = busy; }
  // Ends the leg, if one runs.
  void preempt();
  // These two end the turn in any state but a final one.
  void fail(Error error);
  void cancel();

  // What the client has not had yet and may have now.
  Output take_output(std::size_t max_bytes);
  // How the model took the closing of its thought. Given once, as soon as it is known.
  std::optional<CloseOutcome> take_close_outcome() { return std::exchange(close_outcome_, {}); }

  State state() const { return state_; }
  bool over() const { return state_ > State::needs_judge; }
  bool has_begun() const { return !transcript_.thought.empty() || progress_.answering; }
  bool has_had_leg() const { return !legs_.empty(); }
  PreemptionCost preemption_cost() const;
  bool was_preempted() const { return last_leg_end() == LegEnd::preempted; }
  int suspicion() const { return strikes_.suspicion(); }
  bool is_generating() const { return state_ == State::in_leg && legs_.back().tokens > 0; }
  bool is_answering() const { return progress_.answering || !plan_.thinks; }
  const Grant& grant() const { return grant_; }
  const Plan& plan() const { return plan_; }
  const std::string& model() const { return plan_.models[model_].name; }
  const Transcript& transcript() const { return transcript_; }
  const std::string& shown_answer() const { return output_.answer(); }
  Finish finish() const { return finish_; }
  const Error& error() const { return error_; }
  Tally tally() const;
  // Once it is over: what is worth keeping, in case the client sends the request again.
  std::optional<SavedTranscript> unfinished() const;

 private:
  void enter(State state);

  // turn.cpp: text as it comes.
  void add_thought(const Delta& delta);
  void add_answer(std::vector<Delta> deltas);
  void add_answer(Delta delta);
  void add_logprobs(std::vector<Logprob> logprobs, std::size_t added_bytes);
  void fit_ceiling_to_context();
  void watch_for_leftover();
  Tokens answer_tokens_left() const;
  bool is_thinking() const { return !progress_.answering && !transcript_.thought.empty(); }
  bool has_answer() const;
  std::optional<LegEnd> last_leg_end() const;
  std::size_t kept_bytes() const;
  void choose_model(std::string_view name);
  void begin_answer();
  void close_thought(ThoughtEnd end);
  void drop_answer();
  bool can_continue_answer() const;

  // turn_endings.cpp: what follows a leg.
  void take_ending(Ending ending);
  void on_finished(std::vector<ToolCall> calls);
  bool answer_must_end() const;
  void on_cut();
  void on_spent(bool had_second_thought);
  void on_overthought();
  void on_too_long(Error error);
  void on_refused(Error error);
  void on_failed(Error error, bool ran_alone);
  void drop_held_output();
  void cut_answer(LegEnd end, Finish finish, Error if_empty);
  void end_answer(LegEnd end, Finish finish, Error if_empty);  // with nothing held back
  static Error limit_leaves_nothing();
  void try_again(LegEnd end);
  // turn_output.cpp: what reaches the client.
  void pass_output();
  void conclude(LegEnd end, Finish finish);
  std::optional<Objection> check_calls(std::vector<TextCall>& text_calls);
  void take_calls_from_text(std::vector<TextCall> text_calls);
  void reject(const Objection& objection);
  bool holds_answer() const { return has_output_format_ || plan_.guards.rules.judge; }

  // The three ways out of a leg.
  void go_on(LegEnd end);
  void answer(LegEnd end, Finish finish);
  void give_up(LegEnd end, Error error);

  Plan plan_;
  std::vector<std::string> stops_;
  std::string prefill_;
  bool continues_prefill_;  // from a prefill or raw prompt: blanks count, and it may add nothing
  bool has_output_format_;  // to a format
  Json schema_;
  std::optional<Constraint> constraint_;
  bool streams_answer_;
  bool takes_one_call_;
  Age age_;

  State state_ = State::needs_leg;
  std::size_t model_ = 0;
  Transcript transcript_;
  TurnProgress progress_;
  Grant grant_;
  LoopDetector loops_;
  LeftoverGuard leftover_;
  std::optional<CloseOutcome> close_outcome_;
  EngineCost cost_;
  ClientOutput output_;
  std::string stop_string_;
  Finish finish_ = Finish::stop;
  Error error_;  // before the end: the latest setback
  std::optional<Tokens> prompt_tokens_;
  Tokens estimated_prompt_tokens_;
  Tokens resumed_tokens_ = 0;
  Tokens saved_tokens_ = 0;
  std::optional<Duration> first_token_;
  std::vector<LegRecord> legs_;
  Strikes strikes_;
  int fruitless_legs_ = 0;
  int rejections_ = 0;
  bool thinks_late_ = false;  // thought came after the answer began, so more may
  bool prefill_refused_ = false;

  // Of the current leg.
  LegCapabilities capabilities_;
  bool busy_ = false;
  Goal goal_ = Goal::start;
  std::size_t bytes_before_leg_ = 0;
  Tokens prefilled_tokens_ = 0;
  Tokens call_tokens_ = 0;
  bool dropped_leftover_ = false;
};

}  // namespace tazuna
