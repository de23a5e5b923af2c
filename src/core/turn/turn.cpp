#include "core/turn/turn.hpp"

#include <algorithm>
#include <utility>

#include "base/util/text.hpp"
#include "core/guard/stop.hpp"
#include "formats/reasoning/control_tokens.hpp"

namespace tazuna {
namespace {

// How much of an answer is held in case it is leftover thought. A stream's reader is waiting.
constexpr std::size_t max_leftover_bytes_streamed = 2048;
constexpr std::size_t max_leftover_bytes_whole = 16'384;

// Appends to a thought or an answer. The blank lines before it go to its `lead`, but the indent of
// the first line stays. Returns what it added to the text.
std::string_view append_text(std::string& text, std::string& lead, std::string_view more) {
  const std::size_t before = text.size();
  if (!text.empty()) {
    text += more;
  } else if (const auto first = lead.append(more).find_first_not_of(whitespace);
             first != std::string::npos) {
    text = lead.substr(lead.rfind('\n', first) + 1);
    lead.resize(lead.size() - text.size());
  }
  return std::string_view(text).substr(before);
}

// A chunk of several tokens can pass the limit. Their bounds are unknown, so it is cut in
// proportion, at a space if there is one.
std::string_view first_tokens(std::string_view text, Tokens wanted, Tokens all) {
  constexpr std::size_t max_character_bytes = 4;
  const auto bytes = static_cast<std::size_t>(((std::ssize(text) * wanted) + all - 1) / all);
  const auto space = text.rfind(' ', bytes + 1);
  if (space != std::string_view::npos && space > 0) return text.substr(0, space);
  return utf8_head(text, std::max(bytes, max_character_bytes));
}

}  // namespace

Turn::Turn(Plan plan, const Request& request, Age age)
    : plan_(std::move(plan)),
      stops_(request.stop),
      prefill_(defuse(request.prefill, Defuse::all)),
      continues_prefill_(request.route == Route::completions || !request.prefill.empty()),
      has_output_format_(request.has_output_format()),
      schema_(request.answer_schema()),
      constraint_(request.constraint),
      streams_answer_(request.stream && !plan_.guards.rules.judge),
      takes_one_call_(request.parallel_tool_calls.boolean() == false),
      age_(std::move(age)),
      grant_(plan_.first_grant, plan_.ceiling),
      output_(plan_.guards, request),
      estimated_prompt_tokens_(request.estimated_tokens()) {}

void Turn::enter(State state) {
  if (state_ == State::in_leg) {
    LegRecord& leg = legs_.back();
    leg.took = age_() - leg.start;
    // The engine's count also has the tokens that never became text.
    leg.tokens = std::max(leg.tokens, cost_.generated_in_leg());
  }
  state_ = state;
}

void Turn::resume(SavedTranscript kept) {
  transcript_ = std::move(kept.transcript);
  prompt_tokens_ = kept.prompt_tokens;
  choose_model(kept.model);
  progress_ = kept.progress;
  drop_held_output();
  resumed_tokens_ = transcript_.thought_tokens + transcript_.answer_tokens;
  grant_.cover(transcript_.thought_tokens);
  loops_.feed(transcript_.thought);
  strikes_.note_progress(kept_bytes());
}

std::span<const ModelChoice> Turn::models() const {
  const std::span all(plan_.models);
  return has_answer() ? all.subspan(model_, 1) : all;
}

void Turn::choose_model(std::string_view name) {
  const auto found = std::ranges::find(plan_.models, name, &ModelChoice::name);
  if (found != plan_.models.end()) model_ = static_cast<std::size_t>(found - plan_.models.begin());
}

LegOrder Turn::begin_leg(std::string engine, std::string_view model,
                         const LegCapabilities& capabilities) {
  choose_model(model);
  capabilities_ =
      prefill_refused_ ? LegCapabilities{.context_size = capabilities.context_size} : capabilities;
  const bool was_broken_off = last_leg_end() == LegEnd::failed || was_preempted();
  if (is_thinking() && !capabilities_.continues_thought) {
    if (was_broken_off && !output_.has_sent_text()) {
      transcript_ = {};
      loops_ = {};
      output_.drop_thought();
    }
    close_thought(ThoughtEnd::unfinished);
  }
  if (!can_continue_answer()) {
    if (!prefill_.empty()) {
      fail(invalid_field(
          "messages",
          "this model's engine cannot continue a final assistant message; end with a user's"));
      return {};
    }
    if (output_.has_sent_answer()) {
      fail(error_);
      return {};
    }
    drop_answer();
  }

  if (!has_had_leg() || was_broken_off || last_leg_end() == LegEnd::cut) {
    saved_tokens_ = std::max(saved_tokens_, transcript_.thought_tokens + transcript_.answer_tokens);
  }

  Transcript so_far{.thought = transcript_.thought,
                    .answer = prefill_ + transcript_.answer,
                    .calls = {},
                    .thought_tokens = transcript_.thought_tokens,
                    .answer_tokens = transcript_.answer_tokens,
                    .thought_lead = transcript_.thought_lead,
                    .answer_lead = transcript_.answer_lead};
  if (has_answer()) append_text(so_far.answer, so_far.answer_lead, leftover_.held_text());
  TurnProgress progress = progress_;
  progress.answering = progress.answering || !prefill_.empty();
  LegOrder leg = next_leg(plan_, grant_.ceiling(), plan_.models[model_].wrap_up, so_far, progress,
                          capabilities_);
  leg.answer_is_prefill_only = !has_answer();
  goal_ = leg.goal;
  if (goal_ == Goal::continue_thought) transcript_.thought_lead = leg.thought_lead;
  const bool gateway_ends_thought = leg.thought != transcript_.thought;
  if (gateway_ends_thought && !has_answer()) watch_for_leftover();
  bytes_before_leg_ = kept_bytes();
  prefilled_tokens_ =
      transcript_.thought_tokens + transcript_.answer_tokens +
      (progress_.was_closed() ? estimate_tokens(plan_.models[model_].wrap_up.size()) : 0);
  open_leg(std::move(engine));
  pass_output();
  return leg;
}

void Turn::open_leg(std::string engine) {
  dropped_leftover_ = false;
  cost_.begin_leg();
  enter(State::in_leg);
  legs_.push_back({.engine = std::move(engine), .start = age_()});
}

void Turn::watch_for_leftover() {
  using enum LeftoverGuard::Mode;
  leftover_ = streams_answer_ ? LeftoverGuard(max_leftover_bytes_streamed,
                                              capabilities_.closes_cleanly ? only_watch : hold)
                              : LeftoverGuard(max_leftover_bytes_whole, hold);
}

// Some engines count only at a leg's end, so the first count may be of a later leg's prompt.
void Turn::on_usage(std::span<const CallUsage> calls) {
  cost_.update(calls);
  if (prompt_tokens_ || progress_.shortenings > 0) return;
  const auto counted = std::ranges::find_if(
      calls, [](const CallUsage& call) { return call.prompt_tokens.has_value(); });
  if (counted == calls.end()) return;
  prompt_tokens_ = std::max<Tokens>(*counted->prompt_tokens - prefilled_tokens_, 1);
}

void Turn::fit_ceiling_to_context() {
  if (!capabilities_.context_size) return;
  grant_.leave_room(*capabilities_.context_size - prompt_tokens_.value_or(estimated_prompt_tokens_),
                    plan_.answer_limit);
}

bool Turn::on_delta(Delta delta) {
  if (state_ != State::in_leg) return false;
  legs_.back().tokens += delta.tokens();
  if (!first_token_ && delta.tokens() > 0) first_token_ = age_();
  transcript_.markup_tokens += delta.markup_tokens;
  const bool answers = !delta.answer.empty() || delta.calling;
  if (!delta.thought.empty()) add_thought(delta);
  if (answers && state_ == State::in_leg) add_answer(leftover_.feed(std::move(delta)));
  // Held text is most likely answer, so the engine must not write on past the limit.
  if (leftover_.held_tokens() >= answer_tokens_left()) add_answer(leftover_.release());
  const std::size_t blank_bytes =
      (transcript_.thought.empty() ? transcript_.thought_lead.size() : 0) +
      transcript_.answer_lead.size();
  if (state_ == State::in_leg && !has_answer() && blank_bytes > max_blank_bytes) on_finished({});
  pass_output();
  return strikes_.note_progress(kept_bytes() + static_cast<std::size_t>(call_tokens_));
}

void Turn::add_thought(const Delta& delta) {
  if (transcript_.thought.empty() && transcript_.thought_lead.empty()) {
    transcript_.thought_lead = capabilities_.unreported_lead;
  }
  const std::string_view added =
      append_text(transcript_.thought, transcript_.thought_lead, delta.thought);
  transcript_.thought_tokens += delta.thought_tokens;
  thinks_late_ = progress_.answering;
  fit_ceiling_to_context();
  const bool yields =
      plan_.concludes_when_busy && busy_ && transcript_.thought_tokens >= grant_.tokens();
  if (!yields) grant_.cover(transcript_.thought_tokens);
  // A thought that ends in this very delta needs no closing.
  if (transcript_.thought.empty() || !trim(delta.answer).empty() || delta.calling) return;

  if (transcript_.thought_tokens >= grant_.ceiling() ||
      transcript_.thought.size() > max_text_bytes) {
    close_thought(ThoughtEnd::ceiling);
    try_again(LegEnd::ceiling);
  } else if (yields) {
    close_thought(ThoughtEnd::busy);
    try_again(LegEnd::busy);
  } else if (plan_.breaks_loops && loops_.feed(added)) {
    close_thought(ThoughtEnd::loop);
    try_again(LegEnd::loop);
  }
}

Tokens Turn::answer_tokens_left() const {
  return plan_.answer_limit.value_or(max_token_count) - transcript_.answer_tokens - call_tokens_;
}

// With what the leftover guard has let through.
void Turn::add_answer(std::vector<Delta> deltas) {
  if (const auto outcome = leftover_.take_outcome()) {
    close_outcome_ = outcome;
    dropped_leftover_ = outcome == CloseOutcome::leftover;
  }
  for (Delta& delta : deltas) {
    if (state_ == State::in_leg) add_answer(std::move(delta));
  }
}

void Turn::add_answer(Delta delta) {
  const Tokens left = answer_tokens_left();
  if (delta.answer_tokens > left && !delta.calling) {
    delta.answer = std::string(first_tokens(delta.answer, left, delta.answer_tokens));
    delta.answer_tokens = left;
    delta.logprobs.clear();
  }
  std::string& text = transcript_.answer;
  const std::size_t searched = text.size();
  if (continues_prefill_) {
    text += delta.answer;
  } else {
    append_text(text, transcript_.answer_lead, delta.answer);
  }
  add_logprobs(std::move(delta.logprobs), text.size() - searched);
  if (text.size() == searched && !delta.calling) {
    transcript_.markup_tokens += delta.answer_tokens;
    return;
  }
  begin_answer();
  (delta.calling ? call_tokens_ : transcript_.answer_tokens) += delta.answer_tokens;

  if (const auto stop = find_stop(text, searched, stops_)) {
    stop_string_ = stop->of(text);
    text.resize(!continues_prefill_ && trim(Span{0, stop->start}.of(text)).empty() ? 0
                                                                                   : stop->start);
    end_answer(
        LegEnd::finished, Finish::stop,
        invalid_field(
            "stop",
            "matched at the very start of the answer, which leaves none; remove that string"));
  } else if (delta.answer_tokens >= left || text.size() > max_text_bytes) {
    end_answer(LegEnd::answer_limit, Finish::length, limit_leaves_nothing());
  }
}

// Only those that spell the text that was added, so none of a thought's.
void Turn::add_logprobs(std::vector<Logprob> logprobs, std::size_t added_bytes) {
  std::size_t end = transcript_.answer.size();
  const std::size_t start = end - added_bytes;
  auto first = logprobs.end();
  while (first != logprobs.begin() && end > start && first[-1].bytes <= end - start) {
    (--first)->end = end;
    end -= first->bytes;
  }
  std::move(first, logprobs.end(), std::back_inserter(transcript_.logprobs));
}

bool Turn::has_answer() const {
  return !transcript_.answer.empty() || !trim(leftover_.held_text()).empty();
}

std::optional<LegEnd> Turn::last_leg_end() const {
  return legs_.empty() ? std::nullopt : std::optional(legs_.back().end);
}

PreemptionCost Turn::preemption_cost() const {
  if (answer_must_end()) return streams_answer_ ? PreemptionCost::reply : PreemptionCost::work;
  const bool holds_output = call_tokens_ > 0 || (has_output_format_ && has_answer());
  return holds_output || (is_thinking() && !capabilities_.continues_thought)
             ? PreemptionCost::work
             : PreemptionCost::nothing;
}

std::size_t Turn::kept_bytes() const {
  return transcript_.thought.size() + transcript_.answer.size() + leftover_.held_text().size();
}

void Turn::begin_answer() {
  if (is_thinking()) progress_.thought_end = ThoughtEnd::natural;
  progress_.answering = true;
  // An empty pair of tags is no thought.
  if (transcript_.thought.empty()) {
    transcript_.markup_tokens += std::exchange(transcript_.thought_tokens, 0);
  }
}

void Turn::close_thought(ThoughtEnd end) {
  if (!is_thinking()) return;
  progress_.thought_end = end;
  progress_.answering = true;
}

void Turn::drop_answer() {
  transcript_.answer.clear();
  transcript_.answer_lead.clear();
  transcript_.logprobs.clear();
  transcript_.answer_tokens = transcript_.markup_tokens = 0;
  leftover_ = LeftoverGuard();
  output_.drop_answer();
}

bool Turn::can_continue_answer() const {
  return capabilities_.continues_answer &&
         (transcript_.thought.empty() || capabilities_.closes_thought);
}

Tally Turn::tally() const {
  const bool was_read =
      has_begun() || state_ == State::answered || (state_ == State::cancelled && has_had_leg());
  const Tokens prompt_tokens = prompt_tokens_.value_or(was_read ? estimated_prompt_tokens_ : 0);
  const EngineCost::Totals cost = cost_.totals();
  const bool is_context_bound = grant_.ceiling() < plan_.ceiling || progress_.shortenings > 0;
  const CeilingReason reason = is_context_bound ? CeilingReason::context : plan_.ceiling_reason;
  return {.prompt_tokens = prompt_tokens,
          .thinking_tokens = transcript_.thought_tokens,
          .answer_tokens = std::max<Tokens>(
              transcript_.answer_tokens + transcript_.markup_tokens + call_tokens_, 0),
          .resumed_tokens = resumed_tokens_,
          .saved_tokens = saved_tokens_,
          .first_grant = plan_.first_grant,
          .ceiling = grant_.ceiling(),
          .extensions = grant_.extensions(),
          .thought_end = is_thinking() ? ThoughtEnd::unfinished : progress_.thought_end,
          .legs = legs_,
          .withheld_tools = plan_.guards.withheld_tools,
          .redactions = output_.redactions(),
          .first_token = first_token_,
          .stop_string = stop_string_,
          .ceiling_reason = plan_.thinks ? std::optional(reason) : std::nullopt,
          .generated_tokens = cost.generated,
          // The first prompt of a resumed turn also holds the transcript.
          .cached_tokens = std::min(cost.cached, std::optional(prompt_tokens)),
          .reread_tokens = cost.reread};
}

// Client libraries time out on a long thought, and ask again. A person who watched the reply and
// pressed stop wants a fresh one, and so does a model that found no answer from this thought.
std::optional<SavedTranscript> Turn::unfinished() const {
  const bool timed_out = state_ == State::cancelled && !output_.has_sent_text();
  const bool let_down = state_ == State::failed && http_status(error_.code) >= 500 &&
                        error_.code != ErrorCode::no_answer &&
                        error_.code != ErrorCode::output_rejected;
  if (!has_begun() || (!timed_out && !let_down)) return std::nullopt;
  return SavedTranscript{transcript_, progress_, model(), prompt_tokens_};
}

}  // namespace tazuna
