#include "core/turn/next_leg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/util/text.hpp"
#include "formats/reasoning/final_answer.hpp"

namespace tazuna {
namespace {

constexpr Tokens tag_allowance = 16;
// A model that is told to answer may still write an empty thought first.
constexpr Tokens min_second_thought_tokens = 8;

// Its start holds the plan and its end the findings, so the middle goes.
std::string shortened(std::string_view thought, int shortenings) {
  if (shortenings == 0) return std::string(thought);
  if (shortenings == max_shortenings) return "...";
  const std::size_t kept = thought.size() >> (2 * shortenings);
  return fmt::format("{}\n...\n{}", utf8_head(thought, kept / 3),
                     utf8_tail(thought, kept - (kept / 3)));
}

Goal goal_for(const Plan& plan, const Transcript& transcript, const TurnProgress& progress,
              const LegCapabilities& capabilities) {
  if (progress.answering) {
    const bool can_prefill =
        transcript.thought.empty() ? capabilities.continues_answer : capabilities.closes_thought;
    return can_prefill ? Goal::answer : Goal::answer_from_notes;
  }
  const bool must_open = plan.opens_thought && capabilities.continues_thought &&
                         !capabilities.forbids_thought && !capabilities.opens_thought;
  return must_open || !transcript.thought.empty() ? Goal::continue_thought : Goal::start;
}

// The model skipped its thought, and must now begin or mend its answer. Asked the same again it
// could think after all, so it is given a closed thought, or else thinking is switched off.
void keep_from_thinking(LegOrder& leg, std::string_view wrap_up,
                        const LegCapabilities& capabilities) {
  if (!capabilities.closes_thought) {
    leg.thinks = false;
    return;
  }
  leg.thought = leg.correction.empty() ? std::string(wrap_up) : std::exchange(leg.correction, {});
  leg.thought_lead = "\n";
}

std::optional<Tokens> engine_limit(const Plan& plan, const Transcript& transcript,
                                   const LegOrder& leg) {
  // A model that ignores the thinking switch would spend a limit on its second thought.
  if (!plan.answer_limit || leg.goal == Goal::answer_from_notes) return std::nullopt;
  const Tokens answer_left = *plan.answer_limit - transcript.answer_tokens;
  if (leg.goal == Goal::answer) {
    return answer_left + (transcript.answer_tokens == 0 ? min_second_thought_tokens : 0);
  }
  if (!plan.thinks) return answer_left;
  return plan.ceiling - transcript.thought_tokens + tag_allowance + answer_left;
}

}  // namespace

void add_paragraph(std::string& thought, std::string_view paragraph) {
  while (!thought.empty() && !thought.ends_with("\n\n")) thought += '\n';
  thought += paragraph;
}

LegOrder next_leg(const Plan& plan, Tokens ceiling, std::string_view wrap_up,
                  const Transcript& transcript, const TurnProgress& progress,
                  const LegCapabilities& capabilities) {
  LegOrder leg{.goal = goal_for(plan, transcript, progress, capabilities),
               .answer = transcript.answer,
               .redo = progress.redo,
               .thought_lead = transcript.thought_lead,
               .answer_lead = transcript.answer_lead,
               .effort = plan.effort};
  leg.thinks = plan.thinks && leg.goal != Goal::answer_from_notes && !capabilities.forbids_thought;
  if (!transcript.thought.empty()) {
    const bool has_settled = !progress.conclusion.empty();
    leg.thought = shortened(has_settled ? whole_paragraphs(transcript.thought) : transcript.thought,
                            progress.shortenings);
    if (has_settled) add_paragraph(leg.thought, progress.conclusion);
    if (is_closed_by_gateway(progress.thought_end) && progress.shortenings < max_shortenings) {
      add_paragraph(leg.thought, wrap_up);
    }
    // A model heeds its own thought best.
    if (!progress.correction.empty()) add_paragraph(leg.thought, progress.correction);
  } else if (leg.goal == Goal::continue_thought) {
    leg.thought_lead = capabilities.unreported_lead.empty() ? "\n" : capabilities.unreported_lead;
  } else {
    leg.correction = progress.correction;
    const bool has_new_start = leg.answer.empty() || !leg.correction.empty();
    if (leg.thinks && progress.answering && has_new_start)
      keep_from_thinking(leg, wrap_up, capabilities);
  }
  const bool skips_thought = !leg.thinks && leg.thought.empty() && capabilities.thinks_when_off;
  if (skips_thought && capabilities.closes_thought) {
    leg.goal = Goal::answer;
    leg.has_empty_thought = true;
  }
  if (plan.thinks) {
    leg.second_thought_limit =
        std::max(ceiling - transcript.thought_tokens - progress.discarded_thought_tokens,
                 min_second_thought_tokens);
  }
  leg.max_tokens = engine_limit(plan, transcript, leg);
  return leg;
}

}  // namespace tazuna
