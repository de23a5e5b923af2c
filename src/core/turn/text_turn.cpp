#include "core/turn/text_turn.hpp"

#include <algorithm>
#include <utility>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

// How much of an answer is held in case it is leftover thought. A stream's reader is waiting.
constexpr std::size_t max_leftover_bytes_streamed = 2048;
constexpr std::size_t max_leftover_bytes_whole = 16'384;

LegEnd leg_end_for(ThoughtEnd end) {
  if (end == ThoughtEnd::busy) return LegEnd::busy;
  return end == ThoughtEnd::loop ? LegEnd::loop : LegEnd::ceiling;
}

}  // namespace

TextTurn::TextTurn(Plan its_plan, const Prompt& prompt, Age age)
    : Turn(std::move(its_plan), prompt.estimated_tokens(), std::move(age)),
      has_prefill_(!prompt.prefill.empty()),
      streams_answer_(prompt.stream && !plan().guards.rules.judge),
      thought_(plan()),
      answer_(prompt, plan().answer_limit),
      checks_(prompt),
      output_(plan().guards, prompt),
      early_exit_(plan().early_exit) {}

void TextTurn::resume(const SavedTranscript& saved, bool was_charged) {
  thought_.resume(saved.transcript, saved.progress);
  answer_.resume(saved.transcript);
  retries_.is_redo = saved.progress.redo;
  retries_.correction = saved.progress.correction;
  counted_prompt_tokens = saved.prompt_tokens;
  choose_model(saved.model);
  drop_unfinished_output();
  resumed_tokens_ = thought_.tokens() + answer_.tokens();
  already_charged_tokens_ = was_charged ? resumed_tokens_ : 0;
  note_progress(kept_bytes());
}

std::span<const ModelChoice> TextTurn::models() const {
  return has_answer() ? std::span(&model(), 1) : Turn::models();
}

std::optional<LegOrder> TextTurn::begin_leg(const LegPlace& place) {
  choose_model(place.model);
  leg_ = {.capabilities = place.capabilities};
  if (retries_.avoids_prefills)
    leg_.capabilities = {.context_size = place.capabilities.context_size};
  if (!fit_transcript_to_engine()) return std::nullopt;

  const Tokens kept_tokens = thought_.tokens() + answer_.tokens();
  const std::optional<LegEnd> last = last_leg_end();
  if (!last || last == LegEnd::failed || last == LegEnd::preempted || last == LegEnd::cut) {
    saved_tokens_ = std::max(saved_tokens_, kept_tokens);
  }

  LegOrder order = order_leg();
  limit_to_next_trial(order);
  leg_.goal = order.goal;
  leg_.has_empty_thought = order.has_empty_thought;
  leg_.prefilled_tokens =
      kept_tokens +
      (is_closed_by_gateway(thought_.progress().thought_end)
           ? estimate_tokens(model().wrap_up.size() + thought_.progress().conclusion.size())
           : 0);
  if (order.goal == Goal::continue_thought) thought_.set_lead(order.thought_lead);
  const bool gateway_ends_thought = order.has_empty_thought || order.thought != thought_.text();
  if (gateway_ends_thought && !has_answer()) watch_for_leftover(place.format);
  output_.watch_for_calls(place.format);
  retries_.begin_leg(kept_bytes());
  open_leg(place.engine);
  pass_output();
  if (is_over()) return std::nullopt;
  return order;
}

// Drops or closes what the leg's engine cannot continue. Returns whether the turn can go on.
bool TextTurn::fit_transcript_to_engine() {
  if (thought_.is_open() && !leg_.capabilities.continues_thought) {
    const bool was_broken_off =
        last_leg_end() == LegEnd::failed || last_leg_end() == LegEnd::paused || was_preempted();
    if (was_broken_off && !output_.has_sent_text()) {
      thought_.start_again();
      answer_.clear();
      output_.drop_thought();
    }
    thought_.close(ThoughtEnd::unfinished);
  }
  if (can_continue_answer()) return true;
  if (has_prefill_) {
    fail(invalid_field(
        "messages",
        "this model's engine cannot continue a final assistant message; end with a user's"));
  } else if (output_.has_sent_answer()) {
    fail(error());
  } else {
    drop_answer();
  }
  return !is_over();
}

LegOrder TextTurn::order_leg() const {
  ModelText answer_so_far = answer_.written();
  if (has_answer()) answer_so_far.append(leftover_.held_text());
  const Transcript so_far{.thought = thought_.text(),
                          .answer = std::move(answer_so_far.text),
                          .calls = {},
                          .thought_tokens = thought_.tokens(),
                          .answer_tokens = answer_.tokens(),
                          .thought_lead = thought_.lead(),
                          .answer_lead = std::move(answer_so_far.lead)};
  TurnProgress standing = progress();
  standing.answering = standing.answering || has_prefill_;
  LegOrder order =
      next_leg(plan(), grant().ceiling(), model().wrap_up, so_far, standing, leg_.capabilities);
  order.answer_is_prefill_only = !has_answer();
  return order;
}

void TextTurn::watch_for_leftover(const ReasoningFormat& format) {
  using enum LeftoverGuard::Mode;
  leftover_ = streams_answer_ ? LeftoverGuard(format, max_leftover_bytes_streamed,
                                              leg_.capabilities.closes_cleanly ? only_watch : hold)
                              : LeftoverGuard(format, max_leftover_bytes_whole, hold);
}

void TextTurn::take_delta(Delta delta) {
  answer_.add_markup_tokens(delta.markup_tokens);
  const bool answers = !delta.answer.empty() || delta.calling;
  if (!delta.thought.empty()) add_thought(delta);
  if (answers && is_in_leg()) add_answer(leftover_.feed(std::move(delta)));
  // Held text is most likely answer, so the engine must not write on past the limit.
  if (leftover_.held_tokens() >= answer_.tokens_left()) add_answer(leftover_.release());
  const std::size_t blank_bytes =
      (thought_.text().empty() ? thought_.lead().size() : 0) + answer_.written().lead.size();
  if (is_in_leg() && !has_answer() && blank_bytes > max_blank_bytes) on_finished({});
  pass_output();
  if (early_exit_) early_exit_->on_output(thought_.tokens() + answer_.tokens(), age());
  note_progress(kept_bytes() + static_cast<std::size_t>(answer_.call_tokens()));
}

void TextTurn::add_thought(const Delta& delta) {
  if (const auto context_size = leg_.capabilities.context_size) {
    thought_.grant().leave_room(*context_size - prompt_tokens(), plan().answer_limit);
  }
  if (const auto end = thought_.add(delta, leg_.capabilities.unreported_lead)) {
    thought_.close(*end);
    try_again(leg_end_for(*end));
  }
}

// `deltas` are what the leftover guard has let through.
void TextTurn::add_answer(std::vector<Delta> deltas) {
  if (const auto outcome = leftover_.take_outcome()) {
    close_outcome_ = outcome;
    leg_.dropped_leftover = outcome == CloseOutcome::leftover;
  }
  for (Delta& delta : deltas) {
    if (!is_in_leg()) return;
    const Answer::Added added = answer_.add(std::move(delta));
    if (added == Answer::Added::only_blanks) continue;
    answer_.add_markup_tokens(thought_.end_naturally());
    if (added != Answer::Added::more) on_answer_end(added);
  }
}

// Runs after each event, so that a blocked match stops the engine even while no client reads.
void TextTurn::pass_output() {
  if (next() == NextAction::send_error || last_leg_end() == LegEnd::blocked) return;
  if (plan().shows_thought) {
    std::string_view thought = thought_.text();
    if (leg_.capabilities.trims_thought) thought = trim_end(thought);
    const bool is_whole = thought_.is_over() && !thought_.came_late();
    if (is_whole && is_closed_by_gateway(thought_.end())) {
      output_.pass_cut_thought(thought);
    } else {
      output_.pass_thought(thought, is_whole);
    }
  }
  const bool is_answer_growing = is_in_leg() || next() == NextAction::run_leg;
  if (is_answer_growing && !output_.blocked()) output_.pass_answer(answer_.settled_text(), false);
  if (!output_.blocked()) return;
  answer_.calls().clear();
  answer(LegEnd::blocked, Finish::content_filter);
}

std::size_t TextTurn::output_bytes() const {
  std::size_t bytes = kept_bytes();
  for (const ToolCall& call : answer_.calls()) bytes += call.arguments.size();
  for (const Logprob& token : answer_.logprobs()) bytes += token.json.size();
  return bytes;
}

Output TextTurn::take_output(std::size_t max_bytes) {
  if (next() == NextAction::check_answer) return {};  // The check's copy will replace `output_`.
  const bool is_checked = next() == NextAction::send_answer && last_leg_end() != LegEnd::blocked;
  const bool is_held = checks_.has_format() || plan().guards.rules.judge;
  return output_.take(max_bytes, is_checked || !is_held, answer_, is_checked);
}

void TextTurn::drop_answer() {
  answer_.clear();
  leftover_ = LeftoverGuard();
  output_.drop_answer();
}

// Half an answer in a format cannot be continued, since the engine's grammar would start anew.
void TextTurn::drop_unfinished_output() {
  answer_.drop_unfinished_call();
  if (checks_.has_format() || !has_answer()) drop_answer();
  thought_.drop_if_empty(has_answer());
}

std::optional<Tokens> TextTurn::prefilled_tokens() const {
  return thought_.was_shortened() ? std::nullopt : std::optional(leg_.prefilled_tokens);
}

TurnProgress TextTurn::progress() const {
  TurnProgress standing = thought_.progress();
  standing.redo = retries_.is_redo;
  standing.correction = retries_.correction;
  return standing;
}

std::size_t TextTurn::kept_bytes() const {
  return thought_.text().size() + answer_.text().size() + leftover_.held_text().size();
}

bool TextTurn::has_answer() const {
  return !answer_.text().empty() || !trim(leftover_.held_text()).empty();
}

bool TextTurn::can_continue_answer() const {
  return leg_.capabilities.continues_answer &&
         (thought_.text().empty() || leg_.capabilities.closes_thought);
}

// Whether a cut would be the answer's end, because this engine cannot go on from it.
bool TextTurn::answer_must_end() const {
  return has_answer() && !checks_.has_format() && !can_continue_answer();
}

PreemptionCost TextTurn::preemption_cost() const {
  if (answer_must_end()) return streams_answer_ ? PreemptionCost::reply : PreemptionCost::work;
  const bool holds_output = answer_.call_tokens() > 0 || (checks_.has_format() && has_answer());
  const bool loses_thought = thought_.is_open() && !leg_.capabilities.continues_thought;
  return holds_output || loses_thought ? PreemptionCost::work : PreemptionCost::nothing;
}

Transcript TextTurn::transcript() const {
  return {.thought = thought_.text(),
          .answer = answer_.text(),
          .calls = answer_.calls(),
          .thought_tokens = thought_.tokens(),
          .answer_tokens = answer_.tokens(),
          .markup_tokens = answer_.markup_tokens(),
          .logprobs = answer_.logprobs(),
          .thought_lead = thought_.lead(),
          .answer_lead = answer_.written().lead};
}

std::vector<ToolCall> TextTurn::shown_calls() const {
  if (next() != NextAction::send_answer) return {};
  std::vector<ToolCall> calls = answer_.calls();
  for (TextCall& written : output_.text_calls(answer_.text(), plan().guards)) {
    calls.push_back(std::move(written.call));
  }
  return calls;
}

Tally TextTurn::tally() const {
  Tally all = Turn::tally();
  all.thinking_tokens = thought_.tokens();
  all.answer_tokens =
      std::max<Tokens>(answer_.tokens() + answer_.markup_tokens() + answer_.call_tokens(), 0);
  all.resumed_tokens = resumed_tokens_;
  all.already_charged_tokens = already_charged_tokens_;
  all.generated_tokens += resumed_tokens_ - already_charged_tokens_;
  all.saved_tokens = saved_tokens_;
  all.ceiling = grant().ceiling();
  all.extensions = grant().extensions();
  all.thought_end = thought_.end();
  all.redactions = output_.redactions();
  all.stop_string = answer_.stop_string();
  all.early_exit = early_exit_outcome();
  all.context_size = leg_.capabilities.context_size;
  if (plan().thinks) {
    const bool is_context_bound = grant().ceiling() < plan().ceiling || thought_.was_shortened();
    all.ceiling_reason = is_context_bound ? CeilingReason::context : plan().ceiling_reason;
  }
  return all;
}

std::optional<SavedTranscript> TextTurn::checkpoint() const {
  const bool has_ended =
      answer_.tokens_left() <= 0 || !answer_.stop_string().empty() || !answer_.calls().empty();
  if (!has_begun() || has_ended) return std::nullopt;
  return SavedTranscript{transcript(), progress(), model().name, counted_prompt_tokens};
}

// Client libraries time out on a long thought, and ask again. A person who watched the reply and
// pressed stop wants a fresh one, and so does a model that found no answer from this thought.
std::optional<SavedTranscript> TextTurn::worth_saving() const {
  const ErrorCode code = error().code;
  const bool timed_out = next() == NextAction::stop && !output_.has_sent_text();
  const bool server_failed = next() == NextAction::send_error && http_status(code) >= 500 &&
                             code != ErrorCode::no_answer && code != ErrorCode::output_rejected;
  if (!has_begun() || (!timed_out && !server_failed)) return std::nullopt;
  return SavedTranscript{transcript(), progress(), model().name, counted_prompt_tokens};
}

}  // namespace tazuna
