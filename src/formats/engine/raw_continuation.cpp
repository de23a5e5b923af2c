#include "formats/engine/raw_continuation.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

// The engine's own rendering of the prompt, and then the leg's text as the model wrote it.
std::string raw_prompt(std::string rendered, const LegOrder& leg,
                       const ProbedCapabilities& probed) {
  const ReasoningFormat& format = probed.format;
  if (format.is_opened_by(rendered)) {
    if (leg.goal == Goal::start) return rendered;
    rendered.resize(trim_end(rendered).size());
  } else if (leg.thought.empty() && leg.thought_lead.empty()) {
    return rendered + leg.answer_lead + leg.answer;
  } else {
    rendered += format.open;
  }
  if (leg.goal != Goal::answer) return rendered + open_thought_text(leg, probed.blanks);
  return fmt::format("{}{}{}{}", rendered, closed_thought_text(leg, probed.blanks), format.close,
                     answer_text(leg, probed.blanks));
}

}  // namespace

LegCapabilities capabilities_with_raw_route(const LegContext& context, bool answer_needs_chat) {
  const ProbedCapabilities& can = context.probed;
  return {
      .continues_thought = can.continues_thought && !context.prompt.has_images(),
      .closes_thought = answer_needs_chat ? can.form != PrefillForm::none : can.continues_thought,
      .continues_answer = can.continues_answer,
      .context_size = context.context_size,
      .opens_thought = can.opens_thought,
      .unreported_lead = can.blanks.after_open};
}

RawContinuation::RawContinuation(LegContext for_context, LegOrder order, AnswerNeeds needs)
    : ChatLeg(std::move(for_context), std::move(order)),
      needs_(needs),
      is_on_raw_route_(leg().goal == Goal::continue_thought ||
                       (leg().goal == Goal::answer && !needs.chat_route)) {}

HttpCall RawContinuation::write_call() {
  if (!is_on_raw_route_) return chat_call();
  if (!rendered_) return rendering_call();

  const std::string text = raw_prompt(*rendered_, leg(), context().probed);
  Expectation expectation = usual_expectation();
  if (leg().goal != Goal::answer) {
    if (!leg().thought.empty() || format().is_opened_by(text)) {
      expectation.start = Expectation::Start::open_thought;
    }
    if (needs_.chat_route || needs_.own_call) expectation.halt = Expectation::Halt::at_answer;
  }
  return raw_call(text, std::move(expectation));
}

void RawContinuation::on_reply(const HttpReply& reply) {
  if (is_on_raw_route_ && !rendered_) {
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
  is_on_raw_route_ = !needs_.chat_route;
}

}  // namespace tazuna
