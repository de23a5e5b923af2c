#include "formats/engine/raw_continuation.hpp"

#include <fmt/core.h>

#include "base/util/text.hpp"
#include "formats/reasoning/thought_splitter.hpp"

namespace tazuna {

std::string raw_prompt(std::string rendered, const LegOrder& leg, const ThoughtBlanks& blanks) {
  if (opens_thought(rendered)) {
    if (leg.goal == Goal::start) return rendered;
    rendered.resize(trim_end(rendered).size());
  } else if (leg.thought.empty() && leg.thought_lead.empty()) {
    return rendered + leg.answer_lead + leg.answer;
  } else {
    rendered += think_open;
  }
  if (leg.goal != Goal::answer) return rendered + open_thought_text(leg, blanks);
  return fmt::format("{}{}{}{}", rendered, closed_thought_text(leg, blanks), think_close,
                     answer_text(leg, blanks));
}

LegCapabilities capabilities_with_raw_route(const LegContext& context, bool answer_needs_chat) {
  const ProbedCapabilities& can = context.probed;
  return {
      .continues_thought = can.continues_thought && !context.request.has_images(),
      .closes_thought = answer_needs_chat ? can.form != PrefillForm::none : can.continues_thought,
      .continues_answer = can.continues_answer,
      .context_size = context.context_size,
      .opens_thought = can.opens_thought,
      .unreported_lead = can.blanks.after_open};
}

bool opens_thought(std::string_view prompt) {
  return trim_end(prompt).ends_with(think_open);
}

bool ends_in_closed_thought(std::string_view prompt, std::string_view thought) {
  const auto open = prompt.rfind(think_open);
  if (open == std::string_view::npos || trim_end(prompt.substr(0, open)).ends_with(think_close)) {
    return false;
  }
  std::string rest(prompt.substr(open));
  std::erase(rest, '\n');
  return rest == fmt::format("{}{}{}", think_open, thought, think_close);
}

}  // namespace tazuna
