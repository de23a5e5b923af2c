#include "formats/engine/raw_continuation.hpp"

#include <utility>

namespace tazuna {
namespace {

// It would render the messages after all, to place an image.
bool chat_route_takes_prompt(const LegContext& context) {
  return context.probed.takes_prompt_ids && !context.prompt.has_media();
}

}  // namespace

LegCapabilities capabilities_with_raw_route(const LegContext& context, bool answer_needs_chat) {
  const ProbedCapabilities& can = context.probed;
  const bool closes_in_prompt =
      can.writes_markers && (!answer_needs_chat || chat_route_takes_prompt(context));
  return {
      .continues_thought = can.continues_thought && !context.prompt.has_media(),
      .closes_thought = closes_in_prompt || (answer_needs_chat && can.form != PrefillForm::none),
      .continues_answer = can.continues_answer};
}

RawContinuation::RawContinuation(LegContext for_context, LegOrder order, AnswerNeeds needs)
    : ChatLeg(std::move(for_context), std::move(order)),
      needs_(needs),
      is_on_raw_route_(leg().goal == Goal::continue_thought ||
                       (leg().goal == Goal::answer && !needs.chat_route)) {
  // Where an answer has an opening of its own, the chat route's parser may wait for that, and drop
  // all the rest. By then the model has chosen not to call a tool.
  const bool is_past_opening = leg().goal == Goal::answer && !format().answer_open.empty() &&
                               !(leg().answer.empty() && prompt().prefill.empty());
  if (is_past_opening && !prompt().has_media()) is_on_raw_route_ = true;
}

bool RawContinuation::needs_rendering() {
  return is_on_raw_route_ || (prefills_answer() && chat_route_takes_prompt(context()));
}

HttpCall RawContinuation::write_call() {
  if (!needs_rendering()) return chat_call();
  if (!rendered_) return rendering_call();

  const std::string addition = text_after_prompt(
      *rendered_, leg(), format(), is_on_raw_route_ ? Reply::answer : Reply::answer_or_call);
  Expectation expectation = usual_expectation();
  if (leg().goal != Goal::answer) {
    if (leg().goal == Goal::continue_thought || format().is_opened_by(*rendered_)) {
      expectation.start = Expectation::Start::open_thought;
    }
    if (needs_.chat_route || needs_.own_call) expectation.halt = Expectation::Halt::at_answer;
  }
  return continuing_call(addition, std::move(expectation));
}

void RawContinuation::on_reply(const HttpReply& reply) {
  if (needs_rendering() && !rendered_) {
    on_rendering(reply);
  } else {
    ChatLeg::on_reply(reply);
  }
}

// A raw call that halted has reached the end of the thought, and the answer gets a call of its own.
void RawContinuation::on_output_end(const StreamReader& reader) {
  if (!reader.halted()) {
    ChatLeg::on_output_end(reader);
    return;
  }
  const bool can_close = capabilities_with_raw_route(context(), needs_.chat_route).closes_thought;
  const bool as_notes = !can_close && !leg().thought.empty();
  leg().goal = as_notes ? Goal::answer_from_notes : Goal::answer;
  if (as_notes) leg().thinks = false;
  leg().has_empty_thought = can_close && leg().thought.empty() && reader.passed_close();
  is_on_raw_route_ = !needs_.chat_route;
}

}  // namespace tazuna
