#include "core/turn/turn.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/util/ensure.hpp"
#include "base/util/text.hpp"

namespace tazuna {

namespace {

// The names are the client's, and go into the reply and the ledger.
std::vector<std::string> to_report(const std::vector<std::string>& names) {
  constexpr std::size_t max_names = 2048;
  constexpr std::size_t max_name_bytes = 256;
  std::vector<std::string> reported;
  for (const std::string& name : std::span(names).first(std::min(names.size(), max_names))) {
    reported.emplace_back(utf8_head(name, max_name_bytes));
  }
  return reported;
}

}  // namespace

Turn::Turn(Plan plan, Tokens estimated_prompt_tokens, Age age)
    : plan_(std::move(plan)),
      estimated_prompt_tokens_(estimated_prompt_tokens),
      age_(std::move(age)) {
  ensure(!plan_.models.empty(), "a plan names a model");
}

bool Turn::is_over() const {
  return next_ == NextAction::send_answer || next_ == NextAction::send_error ||
         next_ == NextAction::stop;
}

std::optional<LegEnd> Turn::last_leg_end() const {
  return legs_.empty() ? std::nullopt : std::optional(legs_.back().end);
}

void Turn::choose_model(std::string_view name) {
  const auto found = std::ranges::find(plan_.models, name, &ModelChoice::name);
  if (found != plan_.models.end()) model_ = static_cast<std::size_t>(found - plan_.models.begin());
}

void Turn::set_next(NextAction next) {
  if (is_in_leg()) {
    LegRecord& leg = legs_.back();
    leg.took = age_() - leg.start;
    // The engine's count also has the tokens that never became text.
    leg.tokens = std::max(leg.tokens, cost_.generated_in_leg());
  }
  next_ = next;
}

void Turn::open_leg(std::string engine) {
  ensure(next_ == NextAction::run_leg, "a leg begins only when the turn asks for one");
  cost_.begin_leg();
  set_next(NextAction::read_engine);
  legs_.push_back({.engine = std::move(engine), .start = age_()});
}

void Turn::record_trial(Duration start, Tokens tokens, std::span<const CallUsage> calls) {
  cost_.begin_leg();
  cost_.update(calls);
  trials_.push_back(
      {std::ssize(legs_), {legs_.back().engine, LegEnd::trial, tokens, start, age_() - start}});
}

// Some engines count only at a leg's end, so the first count may be of a later leg's prompt.
void Turn::on_usage(std::span<const CallUsage> calls) {
  cost_.update(calls);
  if (counted_prompt_tokens) return;
  const auto counted = std::ranges::find_if(
      calls, [](const CallUsage& call) { return call.prompt_tokens.has_value(); });
  const std::optional<Tokens> prefilled = prefilled_tokens();
  if (counted == calls.end() || !prefilled) return;
  counted_prompt_tokens = std::max<Tokens>(*counted->prompt_tokens - *prefilled, 1);
}

NextAction Turn::on_delta(Delta delta) {
  if (!is_in_leg()) return next_;
  legs_.back().tokens += delta.tokens();
  if (!first_token_ && delta.tokens() > 0) first_token_ = age_();
  take_delta(std::move(delta));
  return next_;
}

NextAction Turn::on_ending(Ending ending) {
  if (!is_in_leg()) return next_;
  legs_.back().tokens += ending.thought_tokens + ending.markup_tokens + ending.discarded_tokens;
  take_ending(std::move(ending));
  return next_;
}

NextAction Turn::preempt() {
  if (!is_over() && last_leg_end() == LegEnd::paused) legs_.back().end = LegEnd::preempted;
  if (!is_in_leg()) return next_;
  if (legs_.size() > max_legs_listed_apart && legs_.end()[-2].end == LegEnd::preempted) {
    legs_.end()[-2].tokens += legs_.back().tokens;
    legs_.pop_back();
  }
  go_on_after(
      LegEnd::preempted,
      {ErrorCode::engine_failed,
       "The answer was moved to an engine that cannot continue it. Send the request again."});
  return next_;
}

NextAction Turn::fail(Error error) {
  if (is_over()) return next_;
  if (is_in_leg() && error.code != ErrorCode::cancelled_by_operator) {
    legs_.back().end = LegEnd::failed;
  }
  error_ = std::move(error);
  set_next(NextAction::send_error);
  return next_;
}

NextAction Turn::cancel() {
  if (!is_over()) set_next(NextAction::stop);
  return next_;
}

void Turn::on_engine_failure(Error error, bool ran_alone) {
  // A turn that never reached the engine cannot have brought it down.
  if (error.code != ErrorCode::engine_unavailable) failures_.note_failure(ran_alone);
  if (failures_.are_too_many() || is_misconfiguration(error.code)) {
    give_up(LegEnd::failed, std::move(error));
  } else {
    go_on_after(LegEnd::failed, std::move(error));
  }
}

void Turn::go_on_after(LegEnd end, Error setback) {
  error_ = std::move(setback);
  go_on(end);
}

void Turn::go_on(LegEnd end) {
  drop_unfinished_output();
  legs_.back().end = end;
  finish_ = Finish::stop;
  set_next(NextAction::run_leg);
  if (legs_.size() == max_legs) {
    fail({ErrorCode::no_answer,
          fmt::format("The reply was broken off {} times. The operator must check the engine.",
                      max_legs)});
  }
}

void Turn::await_check(LegEnd end, Finish finish) {
  answer(end, finish);
  set_next(NextAction::check_answer);
}

void Turn::answer(LegEnd end, Finish finish) {
  legs_.back().end = end;
  finish_ = finish;
  set_next(NextAction::send_answer);
}

void Turn::give_up(LegEnd end, Error error) {
  fail(std::move(error));
  legs_.back().end = end;
  finish_ = Finish::stop;
}

Tally Turn::tally() const {
  const bool was_read = has_begun() || next_ == NextAction::send_answer ||
                        (next_ == NextAction::stop && has_had_leg());
  const Tokens prompt = counted_prompt_tokens.value_or(was_read ? estimated_prompt_tokens_ : 0);
  const EngineCost::Totals cost = cost_.totals();
  std::vector<LegRecord> legs = legs_;
  for (const auto& [place, trial] : std::views::reverse(trials_)) {
    legs.insert(legs.begin() + std::min(place, std::ssize(legs_)), trial);
  }
  return {.prompt_tokens = prompt,
          .first_grant = plan_.first_grant,
          .ceiling = plan_.ceiling,
          .legs = std::move(legs),
          .withheld_tools = to_report(plan_.guards.withheld_tools),
          .first_token = first_token_,
          .generated_tokens = cost.generated,
          // The first prompt of a resumed turn also holds the transcript.
          .cached_tokens = std::min(cost.cached, std::optional(prompt)),
          .reread_tokens = cost.reread,
          .is_estimated = was_read && !cost.has_counts};
}

}  // namespace tazuna
