// Finds the markup that only a template or its model may write: control tokens, and tool calls.

#include <fmt/core.h>

#include "base/util/text.hpp"
#include "formats/reasoning/derive.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_markers = 256;
constexpr std::size_t max_marker_bytes = 64;
constexpr std::size_t max_call_opening_bytes = 256;

// With the other tag of each pair, since a template need not show both.
void add_markers(ControlTokens::Markers& markers, std::string_view prompt) {
  static const Pattern word(probe_word::any);
  const std::string markup = word.replace_all(std::string(prompt), "\n");
  for (const std::string_view marker : markers_in(markup)) {
    if (marker.size() > max_marker_bytes || markers.size() >= max_markers) continue;
    markers.emplace(marker);
    if (std::string tag = closing_tag_of(marker); !tag.empty()) markers.insert(std::move(tag));
    if (marker[1] == '/') markers.insert(std::string(marker).erase(1, 1));
  }
}

// From the first marker that only a call has, to the tool's name.
std::optional<StreamPattern> call_opening_in(std::string_view round, const ReasoningFormat& format,
                                             const ControlTokens::Markers& not_of_calls) {
  static const Pattern call_id(probe_word::call_id);
  std::string_view call =
      text_between(round, probe_word::question, probe_word::parameter).value_or("");
  if (!call.contains(probe_word::tool)) return std::nullopt;
  call = call.substr(0, call.rfind(probe_word::tool));
  if (const auto close = call.rfind(format.close); close != std::string_view::npos) {
    call.remove_prefix(close + format.close.size());
  }
  for (const std::string_view marker : markers_in(call)) {
    if (not_of_calls.contains(marker)) continue;
    call.remove_prefix(call.find(marker));
    break;
  }
  call = trim_start(call);
  if (call.empty() || call.size() > max_call_opening_bytes) return std::nullopt;
  const auto pattern = StreamPattern::compile(
      call_id.replace_all(markup_pattern(call), R"([\\w.:-]*)") + R"([\w.-]+)");
  return pattern ? std::optional(*pattern) : std::nullopt;
}

}  // namespace

void derive_markup(ReasoningFormat& format, const Render& render) {
  const std::string chat = render(two_questions(format.thinking.on));
  const std::string round = render(tool_round(format.thinking.on));

  ControlTokens::Markers of_thought;
  add_markers(of_thought, fmt::format("{} {} {}", format.open, format.close, format.answer_open));
  ControlTokens::Markers boundaries;
  add_markers(boundaries, chat.empty() ? render(one_question(format.thinking.on)) : chat);
  add_markers(boundaries, text_after(round, probe_word::result).value_or(""));
  ControlTokens::Markers not_of_calls = boundaries;
  not_of_calls.insert(of_thought.begin(), of_thought.end());
  format.call_opening = call_opening_in(round, format, not_of_calls);

  if (format.fits_in_text()) {
    boundaries.erase(format.open);
    boundaries.erase(format.close);
  }
  ControlTokens::Markers markup = std::move(of_thought);
  add_markers(markup, after_question(round));
  format.control_tokens = ControlTokens(boundaries, std::move(markup));
}

}  // namespace tazuna
