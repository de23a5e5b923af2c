#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/chat/error.hpp"
#include "base/chat/ledger.hpp"
#include "base/chat/leg.hpp"
#include "base/chat/plan.hpp"
#include "base/chat/transcript.hpp"
#include "core/turn/engine_cost.hpp"
#include "core/turn/engine_failures.hpp"
#include "formats/reasoning/reasoning_format.hpp"

namespace tazuna {

inline constexpr int max_legs = 2000;
// Past this many legs, preemptions in a row share one record, so that they never end a turn.
inline constexpr int max_legs_listed_apart = 200;

// What a turn wants of its driver.
enum class NextAction : std::uint8_t {
  run_leg,       // wait for a slot, then call begin_leg()
  read_engine,   // feed it. As soon as it wants anything else, hang up on the engine
  run_trial,     // in the slot of the leg that has just ended: TextTurn::order_trial()
  check_answer,  // run TextTurn::begin_check(), which may take long
  ask_judge,     // about the whole answer, with no slot held
  send_answer,
  send_error,
  stop,  // its client has left
};

// Where a leg is about to run.
struct LegPlace {
  std::string engine;
  std::string model;
  LegCapabilities capabilities = {};
  ReasoningFormat format = {};
};

// One reply to one request, as a state machine: it is told what happened, and returns what to do
// next. This base has what all routes share: legs, failures and the end. TextTurn adds a
// transcript, and DocumentTurn the one reply of embeddings and rerank.
class Turn {
 public:
  // The time since the request arrived.
  using Age = std::function<Duration()>;

  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  Turn& operator=(Turn&&) = delete;
  virtual ~Turn() = default;

  // The models that the next leg may use, best first.
  virtual std::span<const ModelChoice> models() const { return plan_.models; }
  // Nothing, if the turn cannot go on in that place, and has ended instead.
  virtual std::optional<LegOrder> begin_leg(const LegPlace& place) = 0;
  // Records a leg with no order, for an engine that failed its probe. Its ending follows.
  void open_leg(std::string engine);
  // What the engine has counted for this leg so far.
  void on_usage(std::span<const CallUsage> calls);
  NextAction on_delta(Delta delta);
  NextAction on_ending(Ending ending);
  // Ends the leg, if one runs.
  NextAction preempt();
  // Neither does anything to a turn that is over.
  NextAction fail(Error error);
  NextAction cancel();

  // What the client has not had yet and may have now.
  virtual Output take_output(std::size_t max_bytes) = 0;
  // About how much output it holds.
  virtual std::size_t output_bytes() const = 0;

  NextAction next() const { return next_; }
  bool is_over() const;
  // Whether it has failed in a way that a later try can go on from.
  bool is_put_off() const {
    return next_ == NextAction::send_error && is_worth_waiting_out(error_);
  }
  // Whether the model has written anything.
  virtual bool has_begun() const { return false; }
  bool has_had_leg() const { return !legs_.empty(); }
  bool is_generating() const { return is_in_leg() && legs_.back().tokens > 0; }
  bool was_preempted() const { return last_leg_end() == LegEnd::preempted; }
  virtual PreemptionCost preemption_cost() const { return PreemptionCost::nothing; }
  const EngineFailures& failures() const { return failures_; }
  const Plan& plan() const { return plan_; }
  const ModelChoice& model() const { return plan_.models[model_]; }
  Finish finish() const { return finish_; }
  // Before the end, the latest setback.
  const Error& error() const { return error_; }
  virtual Tally tally() const;

 protected:
  Turn(Plan plan, Tokens estimated_prompt_tokens, Age age);
  Turn(Turn&&) = default;

  virtual void take_delta(Delta delta) = 0;
  virtual void take_ending(Ending ending) = 0;
  // Between two legs, for output that the next one cannot continue.
  virtual void drop_unfinished_output() {}
  // How much of the running leg's prompt is the turn's own output. Nothing, if that is unknown.
  virtual std::optional<Tokens> prefilled_tokens() const { return 0; }

  // The ways out of a leg.
  void go_on(LegEnd end);
  void go_on_after(LegEnd end, Error setback);
  void await_check(LegEnd end, Finish finish);
  void answer(LegEnd end, Finish finish);
  void give_up(LegEnd end, Error error);
  void on_engine_failure(Error error, bool ran_alone);
  void set_next(NextAction next);
  // For a trial that has just ended. It is listed among the legs, yet changes nothing of the turn.
  void record_trial(Duration start, Tokens tokens, std::span<const CallUsage> calls);

  Duration age() const { return age_(); }
  bool is_in_leg() const { return next_ == NextAction::read_engine; }
  std::optional<LegEnd> last_leg_end() const;
  void choose_model(std::string_view name);
  void note_progress(std::size_t reached) { failures_.note_progress(reached); }
  Tokens prompt_tokens() const { return counted_prompt_tokens.value_or(estimated_prompt_tokens_); }

  std::optional<Tokens> counted_prompt_tokens;

 private:
  Plan plan_;
  Tokens estimated_prompt_tokens_;
  Age age_;
  NextAction next_ = NextAction::run_leg;
  std::size_t model_ = 0;
  std::vector<LegRecord> legs_;
  std::vector<std::pair<std::ptrdiff_t, LegRecord>> trials_;  // each after so many legs
  EngineCost cost_;
  EngineFailures failures_;
  std::optional<Duration> first_token_;
  Finish finish_ = Finish::stop;
  Error error_;
};

}  // namespace tazuna
