#include "formats/reasoning/thought_blanks.hpp"

#include "base/util/text.hpp"

namespace tazuna {

void ThoughtBlanks::learn_empty_thought(const ReasoningFormat& format, std::string_view prompt) {
  std::string_view start = trim_end(prompt);
  if (!start.ends_with(format.close)) return;
  start.remove_suffix(format.close.size());
  if (!trim_end(start).ends_with(format.open)) return;
  in_empty_thought = trailing_blanks(start);
  before_answer = trailing_blanks(prompt);
}

std::string_view leading_blanks(std::string_view text) {
  return text.substr(0, text.size() - trim_start(text).size());
}

std::string_view trailing_blanks(std::string_view text) {
  return text.substr(trim_end(text).size());
}

std::string open_thought_text(const LegOrder& leg, const ThoughtBlanks& blanks) {
  return (leg.thought_lead.empty() ? blanks.after_open : leg.thought_lead) + leg.thought;
}

std::string closed_thought_text(const LegOrder& leg, const ThoughtBlanks& blanks) {
  if (leg.thought.empty() && leg.thought_lead.empty()) return blanks.in_empty_thought;
  std::string text = open_thought_text(leg, blanks);
  const bool close_has_own_line = blanks.in_empty_thought.ends_with('\n');
  if (close_has_own_line && !text.ends_with('\n')) text += '\n';
  return text;
}

std::string answer_text(const LegOrder& leg, const ThoughtBlanks& blanks) {
  return (leg.answer_lead.empty() ? blanks.before_answer : leg.answer_lead) + leg.answer;
}

}  // namespace tazuna
