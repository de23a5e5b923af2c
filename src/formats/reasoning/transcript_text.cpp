#include "formats/reasoning/transcript_text.hpp"

#include <fmt/core.h>

#include "base/util/text.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna {
namespace {

std::string open_thought_text(const LegOrder& leg, const ThoughtBlanks& blanks) {
  return (leg.thought_lead.empty() ? blanks.after_open : leg.thought_lead) + leg.thought;
}

}  // namespace

std::string closed_thought_text(const LegOrder& leg, const ThoughtBlanks& blanks) {
  if (leg.thought.empty() && leg.thought_lead.empty()) return blanks.in_empty_thought;
  std::string text = open_thought_text(leg, blanks);
  if (!text.ends_with(blanks.before_close)) text += blanks.before_close;
  return text;
}

std::string answer_text(const LegOrder& leg, const ReasoningFormat& format, Reply reply) {
  if (reply == Reply::answer_or_call && leg.answer.empty() && !format.answer_open.empty())
    return "";
  return format.answer_open +
         (leg.answer_lead.empty() ? format.blanks.before_answer : leg.answer_lead) + leg.answer;
}

std::string text_after_open(const LegOrder& leg, const ReasoningFormat& format, Reply reply) {
  if (leg.goal != Goal::answer) return open_thought_text(leg, format.blanks);
  return closed_thought_text(leg, format.blanks) + format.close + answer_text(leg, format, reply);
}

std::string text_after_prompt(std::string_view prompt, const LegOrder& leg,
                              const ReasoningFormat& format, Reply reply) {
  if (leg.goal == Goal::start) return "";
  if (format.is_opened_by(prompt)) {
    return std::string(
        without_prefix(text_after_open(leg, format, reply), trailing_blanks(prompt)));
  }
  if (leg.has_thought()) {
    return format.blanks.before_open + format.open + text_after_open(leg, format, reply);
  }
  const bool opens_answer = !trim_end(prompt).ends_with(trim(format.answer_open)) &&
                            (reply == Reply::answer || !leg.answer.empty());
  return fmt::format("{}{}{}", opens_answer ? format.answer_open : "", leg.answer_lead, leg.answer);
}

}  // namespace tazuna
