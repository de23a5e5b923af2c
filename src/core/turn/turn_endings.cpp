// What a turn does when a leg ends: each cause is one row of the table in docs/thinking.md.

#include <fmt/core.h>

#include <utility>

#include "base/util/text.hpp"
#include "core/turn/turn.hpp"

namespace tazuna {
namespace {

Error no_answer(LegEnd end) {
  std::string_view cause = "The model kept stopping without an answer. Rephrase the request";
  if (end == LegEnd::cut) {
    cause = "The engine's own output limit kept cutting the reply. The operator must raise it";
  } else if (end == LegEnd::refused) {
    cause = "The engine refused to continue the reply. Check its log";
  }
  return {ErrorCode::no_answer, fmt::format("{}, or try again.", cause)};
}

}  // namespace

void Turn::on_ending(Ending ending) {
  if (state_ != State::in_leg) return;
  take_ending(std::move(ending));
  pass_output();
}

void Turn::take_ending(Ending ending) {
  legs_.back().tokens += ending.thought_tokens + ending.markup_tokens + ending.discarded_tokens;
  if (!transcript_.thought.empty() && goal_ <= Goal::continue_thought) {
    transcript_.thought_tokens += ending.thought_tokens;
    grant_.cover(transcript_.thought_tokens);
  }
  transcript_.markup_tokens += ending.markup_tokens;
  progress_.discarded_thought_tokens += ending.discarded_tokens;
  progress_.redo = ending.kind == Ending::Kind::finished;

  using enum Ending::Kind;
  if ((ending.kind == too_long || ending.kind == context_trimmed) && answer_must_end())
    ending.kind = engine_limit;
  switch (ending.kind) {
    case finished:
      transcript_.document = std::move(ending.document);
      transcript_.document.empty() ? on_finished(std::move(ending.calls))
                                   : answer(LegEnd::finished, Finish::stop);
      break;
    case unsupported: give_up(LegEnd::refused, std::move(ending.error)); break;
    case engine_limit: on_cut(); break;
    case max_tokens: on_spent(ending.discarded_tokens > 0); break;
    case overthought: on_overthought(); break;
    case too_long: on_too_long(std::move(ending.error)); break;
    case context_trimmed: go_on(LegEnd::context_full); break;
    case refused: on_refused(std::move(ending.error)); break;
    case failed: on_failed(std::move(ending.error), ending.ran_alone); break;
    case filtered:
      cut_answer(LegEnd::finished, Finish::content_filter,
                 invalid_field("messages",
                               "the engine's content filter stopped the reply; rephrase them"));
  }
}

void Turn::on_finished(std::vector<ToolCall> calls) {
  if (has_answer()) add_answer(leftover_.finish());
  if (state_ != State::in_leg) return;
  if (calls.empty() && transcript_.answer.empty() && !continues_prefill_) {
    close_thought(ThoughtEnd::unfinished);
    try_again(LegEnd::no_answer);
  } else {
    transcript_.calls = std::move(calls);
    conclude(LegEnd::finished, transcript_.calls.empty() ? Finish::stop : Finish::tool_calls);
  }
}

// It was cut, and this engine cannot go on from it.
bool Turn::answer_must_end() const {
  return has_answer() && !has_output_format_ && !can_continue_answer();
}

void Turn::on_cut() {
  if (answer_must_end()) {
    cut_answer(LegEnd::cut, Finish::length, no_answer(LegEnd::cut));
    return;
  }
  if (transcript_.thought_tokens >= grant_.ceiling()) {
    close_thought(ThoughtEnd::ceiling);
  } else if (is_thinking() && capabilities_.continues_thought) {
    grant_.extend();
  }
  try_again(LegEnd::cut);
}

// The leg's own limit was meant for the answer, but thought may have used it up.
void Turn::on_spent(bool had_second_thought) {
  if (is_thinking() || dropped_leftover_ || had_second_thought) {
    on_cut();
  } else {
    cut_answer(LegEnd::answer_limit, Finish::length, limit_leaves_nothing());
  }
}

// A closed thought in the prompt did not stop the model, so try switching thinking off.
void Turn::on_overthought() {
  if (goal_ == Goal::answer && !has_answer() && plan_.thinks) {
    prefill_refused_ = true;
    go_on(LegEnd::ceiling);
    return;
  }
  give_up(LegEnd::ceiling,
          {.code = ErrorCode::no_answer,
           .message = "The model went on thinking past its ceiling when it was told to answer. The "
                      "operator must raise thinking.max, or check the model with `tazuna doctor`.",
           .is_final = true});
}

void Turn::on_too_long(Error error) {
  if (transcript_.thought.empty() || progress_.shortenings == max_shortenings) {
    cut_answer(LegEnd::context_full, Finish::length, std::move(error));
    return;
  }
  close_thought(ThoughtEnd::ceiling);
  ++progress_.shortenings;
  fruitless_legs_ = 0;
  go_on(LegEnd::context_full);
}

// A first request is the client's own mistake. A later one that is refused has the gateway's
// prefill in it, so the turn goes on without prefills.
void Turn::on_refused(Error error) {
  const bool has_prefill =
      goal_ == Goal::continue_thought || (goal_ == Goal::answer && has_begun());
  if (!has_prefill) {
    give_up(LegEnd::refused, std::move(error));
    return;
  }
  prefill_refused_ = true;
  try_again(LegEnd::refused);
}

void Turn::on_failed(Error error, bool ran_alone) {
  // A turn that never reached the engine cannot have brought it down.
  if (error.code != ErrorCode::engine_unavailable) strikes_.note_failure(ran_alone);
  if (strikes_.out() || is_misconfiguration(error.code)) {
    give_up(LegEnd::failed, std::move(error));
    return;
  }
  error_ = std::move(error);
  go_on(LegEnd::failed);
}

void Turn::preempt() {
  if (state_ != State::in_leg) return;
  if (legs_.size() > max_legs_listed_apart && legs_.end()[-2].end == LegEnd::preempted) {
    legs_.end()[-2].tokens += legs_.back().tokens;
    legs_.pop_back();
  }
  error_ = {ErrorCode::engine_failed,
            "The answer was moved to an engine that cannot continue it. Send the request again."};
  go_on(LegEnd::preempted);
}

// A half-written call or JSON answer cannot be continued. It is generated again, and counted then.
void Turn::drop_held_output() {
  call_tokens_ = 0;
  if (has_output_format_ || !has_answer()) drop_answer();
  if (transcript_.thought.empty()) transcript_.thought_tokens = 0;
  if (transcript_.thought.empty() && !has_answer()) transcript_.thought_lead.clear();
}

void Turn::cut_answer(LegEnd end, Finish finish, Error if_empty) {
  add_answer(leftover_.release());
  if (state_ == State::in_leg) end_answer(end, finish, std::move(if_empty));
}

void Turn::end_answer(LegEnd end, Finish finish, Error if_empty) {
  const bool may_be_empty = continues_prefill_ && finish == Finish::stop;
  if (transcript_.answer.empty() && !may_be_empty) {
    give_up(end, std::move(if_empty));
  } else {
    call_tokens_ = 0;
    conclude(end, finish);
  }
}

Error Turn::limit_leaves_nothing() {
  return invalid_field("max_tokens",
                       "the limit on the answer was reached before any text or a whole tool call; "
                       "raise it, or the profile's limits.answer_tokens");
}

// After a leg that did not fail, yet gave no whole answer.
void Turn::try_again(LegEnd end) {
  drop_held_output();
  error_ = no_answer(end);
  // An answer that the next leg must begin anew is no gain.
  const std::size_t lasting = can_continue_answer() ? kept_bytes() : transcript_.thought.size();
  fruitless_legs_ = lasting > bytes_before_leg_ ? 0 : fruitless_legs_ + 1;
  if (fruitless_legs_ == max_fruitless_legs) {
    give_up(end, error_);
  } else {
    go_on(end);
  }
}

void Turn::go_on(LegEnd end) {
  drop_held_output();
  legs_.back().end = end;
  enter(State::needs_leg);
  if (legs_.size() == max_legs) {
    fail({ErrorCode::no_answer,
          fmt::format("The reply was broken off {} times. The operator must check the engine.",
                      max_legs)});
  }
}

void Turn::answer(LegEnd end, Finish finish) {
  legs_.back().end = end;
  finish_ = finish;
  enter(State::answered);
}

void Turn::give_up(LegEnd end, Error error) {
  fail(std::move(error));
  legs_.back().end = end;
}

void Turn::fail(Error error) {
  if (over()) return;
  if (state_ == State::in_leg && error.code != ErrorCode::cancelled_by_operator) {
    legs_.back().end = LegEnd::failed;
  }
  error_ = std::move(error);
  enter(State::failed);
}

void Turn::cancel() {
  if (!over()) enter(State::cancelled);
}

}  // namespace tazuna
