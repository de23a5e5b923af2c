// Finds the markers around a thought, from what a template writes after the user's question.

#include <algorithm>

#include "base/util/text.hpp"
#include "formats/reasoning/derive.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna {
namespace {

// Where one marker or word of the markup can end, and the next begin.
constexpr std::string_view piece_starts = "<[ ";

// What follows the question in each conversation.
struct Endings {
  Endings(const Render& render, const ThinkingSwitch& thinking)
      : on(after_question(render(one_question(thinking.on)))),
        off(after_question(render(one_question(thinking.off)))),
        answered(after_question(render(answered_question(thinking.on)))),
        called(after_question(render(tool_round(thinking.on)))),
        before_plain_answer(text_between(render(two_questions(thinking.on)), probe_word::question,
                                         probe_word::answer)) {}

  std::string on;
  std::string off;
  std::string answered;
  std::string called;
  std::optional<std::string> before_plain_answer;
};

// For a template that opens the thought itself: which end of its prompt does that.
std::string_view opener_of_template(const Endings& endings, std::string_view close) {
  const std::string_view prompt = trim_end(endings.on);
  const std::string_view last = last_marker(prompt);
  if (const std::string tag = closing_tag_of(last); !tag.empty() && close.starts_with(tag)) {
    return last;
  }
  std::optional<std::size_t> start;
  for (const std::string& other : {endings.off, endings.before_plain_answer.value_or(endings.on)}) {
    const std::size_t shared = shared_length(prompt, other);
    if (shared < prompt.size()) start = std::max(shared, start.value_or(0));
  }
  if (!start) return last;
  if (!whitespace.contains(prompt[*start])) start = prompt.find_last_of(piece_starts, *start);
  return trim(prompt.substr(std::min(*start, prompt.size())));
}

// `before` and `after` are what a template wrote around a thought.
std::optional<Markers> markers_around(std::string_view before, std::string_view after,
                                      const Endings& endings) {
  Markers markers{.open = "",
                  .close = std::string(trim(after)),
                  .blanks = {.after_open = std::string(trailing_blanks(before)),
                             .before_close = std::string(leading_blanks(after)),
                             .before_answer = std::string(trailing_blanks(after))}};
  if (const auto own = text_beyond(before, endings.on); own && !trim(*own).empty()) {
    markers.open = trim(*own);
    markers.blanks.before_open = without_prefix(leading_blanks(*own), trailing_blanks(endings.on));
  } else if (text_beyond(endings.on, before)) {
    markers.open = opener_of_template(endings, markers.close);
    markers.blanks.after_open = trailing_blanks(endings.on);
  } else {
    markers.open = last_marker(before);
  }
  if (markers.open.empty() || markers.close.empty()) return std::nullopt;
  return markers;
}

std::optional<Markers> markers_before_answer(const Endings& endings) {
  const auto after = text_between(endings.answered, probe_word::thought, probe_word::answer);
  if (!after) return std::nullopt;
  return markers_around(*text_between(endings.answered, "", probe_word::thought), *after, endings);
}

// Some templates keep a thought only beside a call.
std::optional<Markers> markers_before_call(const Endings& endings) {
  const auto rest = text_after(endings.called, probe_word::thought);
  if (!rest || first_marker(*rest).empty()) return std::nullopt;
  // In gpt-oss a thought is a message of its own, and ends as the question did.
  const auto beyond_message = text_beyond(*rest, endings.on);
  const std::size_t length = beyond_message
                                 ? rest->size() - beyond_message->size()
                                 : leading_blanks(*rest).size() + first_marker(*rest).size();
  return markers_around(*text_between(endings.called, "", probe_word::thought),
                        rest->substr(0, length), endings);
}

// Some keep none, but write an empty one to switch thinking off.
std::optional<Markers> markers_when_off(const Endings& endings) {
  const std::string_view added = trim(text_beyond(endings.off, endings.on).value_or(""));
  const std::string_view first = first_marker(added);
  const bool is_only_close = first.size() == added.size();
  const std::string_view open = is_only_close ? last_marker(endings.on) : first;
  if (first.empty() || open.empty()) return std::nullopt;
  return Markers{std::string(open),
                 std::string(is_only_close ? first : trim(added.substr(first.size())))};
}

// Some only begin a new turn with a tag that an earlier answer does not begin with.
std::optional<Markers> markers_by_opening_tag(const Endings& endings) {
  const std::string open(last_marker(endings.on));
  const std::string close = closing_tag_of(open);
  const auto& earlier = endings.before_plain_answer;
  if (close.empty() || !earlier || (earlier->contains(open) && !earlier->contains(close))) {
    return std::nullopt;
  }
  const std::string line_break(trailing_blanks(endings.on));
  return Markers{
      open, close, {.before_close = line_break, .before_answer = line_break + line_break}};
}

// An empty thought shows the blanks that nothing else did.
void fill_in_blanks(Markers& markers, const Endings& endings) {
  ThoughtBlanks& blanks = markers.blanks;
  if (trim_end(endings.on).ends_with(markers.open)) blanks.after_open = trailing_blanks(endings.on);
  const std::string_view unclosed = without_suffix(trim_end(endings.off), markers.close);
  if (!trim_end(endings.off).ends_with(markers.close) ||
      !trim_end(unclosed).ends_with(markers.open)) {
    blanks.in_empty_thought = blanks.after_open + blanks.before_close;
    return;
  }
  blanks.in_empty_thought = trailing_blanks(unclosed);
  const std::string line_break = blanks.in_empty_thought.ends_with('\n') ? "\n" : "";
  if (blanks.after_open.empty()) blanks.after_open = line_break;
  if (blanks.before_close.empty()) blanks.before_close = line_break;
  if (blanks.before_answer.empty()) blanks.before_answer = trailing_blanks(endings.off);
}

// An answer may have an opening of its own, which only an earlier answer shows.
void add_opening_of_answer(Markers& markers, const Endings& endings) {
  const std::string_view turn_start = without_suffix(trim_end(endings.on), markers.open);
  if (!endings.before_plain_answer) return;
  std::string_view own = text_beyond(*endings.before_plain_answer, turn_start).value_or("");
  own = trim(text_after(own, markers.close).value_or(own));
  if (!first_marker(own).empty() && !markers.close.ends_with(own) && !own.contains(markers.open)) {
    markers.close += own;
  }
}

// How much of a close also stands before a call.
std::size_t length_of_common_close(std::string_view close, const Render& render,
                                   const ThinkingSwitch& thinking) {
  // Where a thought is a message of its own, the model is as free after it as at the turn's start.
  const std::string turn_start = after_question(render(one_question(thinking.on)));
  if (const auto rest = text_beyond(close, turn_start); rest && !trim(turn_start).empty()) {
    return close.size() - rest->size();
  }
  const std::string round = render(tool_round(thinking.on));
  const auto call = text_between(round, probe_word::question, probe_word::parameter).value_or("");
  for (std::size_t end = close.size(); end > 0 && end != std::string_view::npos;
       end = close.find_last_of(piece_starts, end - 1)) {
    const std::string_view start = close.substr(0, end);
    if (!first_marker(start).empty() && call.contains(start)) return end;
  }
  return close.size();
}

}  // namespace

std::optional<Markers> derive_markers(const Render& render, const ThinkingSwitch& thinking) {
  const Endings endings(render, thinking);
  for (const auto way :
       {markers_before_answer, markers_before_call, markers_when_off, markers_by_opening_tag}) {
    if (std::optional<Markers> markers = way(endings)) {
      fill_in_blanks(*markers, endings);
      add_opening_of_answer(*markers, endings);
      return markers;
    }
  }
  return std::nullopt;
}

void set_markers(ReasoningFormat& format, const Markers& markers, const Render& render) {
  format.open = markers.open;
  format.blanks = markers.blanks;
  const std::size_t length = length_of_common_close(markers.close, render, format.thinking);
  format.close = markers.close.substr(0, length);
  format.answer_open = markers.close.substr(length);
  // An answer that has its own opening has its own end.
  if (markers_in(markers.close).size() > 1) {
    const std::string chat = render(two_questions(format.thinking.on));
    const auto end = text_between(chat, probe_word::answer, probe_word::follow_up).value_or("");
    if (!first_marker(end).empty()) format.answer_close = trim(end);
  }
}

}  // namespace tazuna
