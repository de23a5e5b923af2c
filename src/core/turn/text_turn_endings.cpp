// What a text turn does when a leg ends: each cause is one row of the table in docs/thinking.md.

#include <fmt/core.h>

#include <utility>

#include "core/turn/text_turn.hpp"
#include "formats/reasoning/control_tokens.hpp"

namespace tazuna {
namespace {

constexpr std::string_view write_less_correction =
    "My last output was too much at once, or in a form that could not be read. I must write it "
    "again, shorter and in the right form.";

Error no_answer(LegEnd end) {
  std::string_view cause = "The model kept stopping without an answer. Rephrase the request";
  if (end == LegEnd::cut) {
    cause = "The engine's own output limit kept cutting the reply. The operator must raise it";
  } else if (end == LegEnd::paused) {
    cause = "The reply was moved to an engine that cannot continue it. Check the model's engines";
  } else if (end == LegEnd::refused) {
    cause = "The engine refused to continue the reply. Check its log";
  }
  return {ErrorCode::no_answer, fmt::format("{}, or try again.", cause)};
}

Error not_corrected(const Objection& objection) {
  return {.code = objection.is_malformed ? ErrorCode::no_answer : ErrorCode::output_rejected,
          .message = fmt::format(
              "The model wrote {}, and did not put it right. {}, or try again.", objection.cause,
              objection.is_malformed ? "Simplify the schema" : "Rephrase the request"),
          .is_final = true};
}

}  // namespace

void TextTurn::take_ending(Ending ending) {
  const bool leg_could_think = leg_.goal == Goal::start || leg_.goal == Goal::continue_thought;
  if (leg_could_think) thought_.add_tokens(ending.thought_tokens);
  thought_.add_discarded_tokens(ending.discarded_tokens);
  answer_.add_markup_tokens(ending.markup_tokens);
  retries_.is_redo = ending.kind == Ending::Kind::finished;

  using enum Ending::Kind;
  const bool is_context_full = ending.kind == too_long || ending.kind == context_trimmed;
  switch (is_context_full && answer_must_end() ? engine_limit : ending.kind) {
    case finished: on_finished(std::move(ending.calls)); break;
    case unsupported: give_up(LegEnd::refused, std::move(ending.error)); break;
    case engine_limit: on_engine_limit(); break;
    case max_tokens: on_max_tokens(ending.discarded_tokens > 0); break;
    case overthought: on_overthought(); break;
    case repetition: on_repetition(); break;
    case too_long: on_too_long(std::move(ending.error)); break;
    case context_trimmed: go_on(LegEnd::context_full); break;
    case unreadable:
      retry_with(LegEnd::malformed, write_less_correction, std::move(ending.error));
      break;
    case refused: on_refused(std::move(ending.error)); break;
    case failed: on_engine_failure(std::move(ending.error), ending.ran_alone); break;
    case filtered:
      cut_answer(LegEnd::finished, Finish::content_filter,
                 invalid_field("messages",
                               "the engine's content filter stopped the reply; rephrase them"));
  }
  pass_output();
}

void TextTurn::on_finished(std::vector<ToolCall> calls) {
  if (has_answer()) add_answer(leftover_.finish());
  if (!is_in_leg()) return;
  if (calls.empty() && answer_.text().empty() && !answer_.continues_prefill()) {
    thought_.close(ThoughtEnd::unfinished);
    try_again(LegEnd::no_answer);
    return;
  }
  answer_.calls() = std::move(calls);
  const Finish how = answer_.calls().empty() ? Finish::stop : Finish::tool_calls;
  if (!begin_last_trial(how)) check_answer(LegEnd::finished, how);
}

void TextTurn::on_engine_limit() {
  if (answer_must_end()) {
    cut_answer(LegEnd::cut, Finish::length, no_answer(LegEnd::cut));
    return;
  }
  if (thought_.is_at_ceiling()) {
    thought_.close(ThoughtEnd::ceiling);
  } else if (thought_.is_open() && leg_.capabilities.continues_thought) {
    thought_.grant().extend();
  }
  try_again(LegEnd::cut);
}

// The leg's own limit was meant for the answer, but thought may have used it up.
void TextTurn::on_max_tokens(bool had_second_thought) {
  if (leg_.pauses) {
    on_pause();
  } else if (thought_.is_open() || leg_.dropped_leftover || had_second_thought) {
    on_engine_limit();
  } else {
    cut_answer(LegEnd::answer_limit, Finish::length, std::nullopt);
  }
}

// If a closed thought in the prompt did not stop the model, switching thinking off may.
void TextTurn::on_overthought() {
  if (leg_.goal == Goal::answer && !has_answer() && plan().thinks) {
    retries_.avoids_prefills = true;
    go_on(LegEnd::ceiling);
    return;
  }
  give_up(LegEnd::ceiling,
          {.code = ErrorCode::no_answer,
           .message = "The model went on thinking past its ceiling when it was told to answer. The "
                      "operator must raise thinking.max, or check the model with `tazuna doctor`.",
           .is_final = true});
}

// An answer that went on would only repeat itself again.
void TextTurn::on_repetition() {
  if (has_answer()) {
    cut_answer(LegEnd::loop, Finish::length, no_answer(LegEnd::loop));
    return;
  }
  thought_.close(ThoughtEnd::loop);
  try_again(LegEnd::loop);
}

void TextTurn::on_too_long(Error cause) {
  if (!thought_.shorten()) {
    cut_answer(LegEnd::context_full, Finish::length, std::move(cause));
    return;
  }
  retries_.forget_fruitless_legs();
  go_on(LegEnd::context_full);
}

// A refused first request is the client's own mistake. A later one has the gateway's prefill in
// it, so the turn goes on without prefills.
void TextTurn::on_refused(Error cause) {
  const bool was_prefilled = leg_.goal == Goal::continue_thought ||
                             (leg_.goal == Goal::answer && has_begun()) || leg_.has_empty_thought;
  if (!was_prefilled) {
    give_up(LegEnd::refused, std::move(cause));
    return;
  }
  retries_.avoids_prefills = true;
  try_again(LegEnd::refused);
}

void TextTurn::on_answer_end(Answer::Added cause) {
  if (cause == Answer::Added::up_to_limit) {
    end_answer(LegEnd::answer_limit, Finish::length, std::nullopt);
    return;
  }
  end_answer(LegEnd::finished, Finish::stop,
             invalid_field(
                 "stop",
                 "matched at the very start of the answer, which leaves none; remove that string"));
}

// Ends the answer with all that the leftover guard holds.
void TextTurn::cut_answer(LegEnd end, Finish how, std::optional<Error> if_empty) {
  add_answer(leftover_.release());
  if (is_in_leg()) end_answer(end, how, std::move(if_empty));
}

// Ends the answer before the model does. The client's own limit may leave it empty.
void TextTurn::end_answer(LegEnd end, Finish how, std::optional<Error> if_empty) {
  const bool may_be_empty = answer_.continues_prefill() && how == Finish::stop;
  if (answer_.text().empty() && if_empty && !may_be_empty) {
    give_up(end, *std::move(if_empty));
    return;
  }
  answer_.drop_unfinished_call();
  check_answer(end, how);
}

void TextTurn::check_answer(LegEnd end, Finish how) {
  thought_.finish();
  pass_output();
  if (is_over()) return;

  await_check(end, how);
  const bool is_plain_text =
      answer_.calls().empty() && !checks_.has_format() && !output_.holds_call(answer_);
  if (is_plain_text) check_now();
}

AnswerCheck TextTurn::begin_check() const {
  return {checks_, plan().guards, answer_, output_, {finish()}};
}

NextAction TextTurn::on_checked(AnswerCheck check) {
  if (next() != NextAction::check_answer) return next();
  answer_ = std::move(check.answer);
  output_ = std::move(check.output);
  take_verdict(check.verdict);
  return next();
}

NextAction TextTurn::check_now() {
  if (next() == NextAction::check_answer) {
    take_verdict(checks_.check(plan().guards, finish(), answer_, output_));
  }
  return next();
}

void TextTurn::take_verdict(const OutputChecks::Verdict& verdict) {
  const LegEnd end = *last_leg_end();
  if (verdict.objection) {
    reject(*verdict.objection);
  } else if (!output_.blocked()) {
    answer_.count_calls();
    answer(end, verdict.finish);
    const bool is_last_word = verdict.finish == Finish::stop && answer_.stop_string().empty() &&
                              !output_.holds_call(answer_);
    output_.end_with_line(is_last_word ? plan().web_offer : "");
    if (plan().guards.rules.judge && !answer_.text().empty()) set_next(NextAction::ask_judge);
  }
  pass_output();  // It ends the turn if a filter has blocked the answer.
}

NextAction TextTurn::on_judgement(const Judgement& judgement) {
  if (next() != NextAction::ask_judge) return next();
  if (judgement.accepts) {
    set_next(NextAction::send_answer);
  } else {
    reject(judges_objection(*plan().guards.rules.judge, judgement.reason));
  }
  return next();
}

void TextTurn::reject(const Objection& objection) {
  if (objection.is_advice) {
    checks_.stop_giving_advice();
    retries_.allow_one_more_correction();
  }
  retry_with(objection.is_malformed ? LegEnd::malformed : LegEnd::rejected, objection.correction,
             not_corrected(objection));
}

// The model goes on from the last text that was sent, or else from its thought.
void TextTurn::retry_with(LegEnd end, std::string_view correction, Error if_never_corrected) {
  answer_.reopen();
  if (output_.has_sent_answer()) {
    output_.drop_text_calls(answer_);
  } else {
    drop_answer();
  }
  if (retries_.allows_correction(ControlTokens().defuse(correction, Defuse::all))) {
    go_on_after(end, std::move(if_never_corrected));
  } else {
    give_up(end, std::move(if_never_corrected));
  }
}

// After a leg that did not fail, yet gave no whole answer.
void TextTurn::try_again(LegEnd end) {
  drop_unfinished_output();
  // An answer that the next leg must begin anew is no gain.
  const std::size_t lasting = can_continue_answer() ? kept_bytes() : thought_.text().size();
  if (retries_.allows_another_leg(lasting)) {
    go_on_after(end, no_answer(end));
  } else {
    give_up(end, no_answer(end));
  }
}

}  // namespace tazuna
