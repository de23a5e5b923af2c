#include "formats/reasoning/derive.hpp"

#include <array>

#include "base/util/text.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna {
namespace {

// One that a model which can think will think about.
constexpr std::string_view sample_question = "What is 17 times 23?";

// A family whose template only tells the model in words what to write.
struct BuiltInFormat {
  std::string_view clue;  // in its prompt
  std::string_view open;
  std::string_view close;
  std::string_view answer_open;
  std::string_view answer_close;
  std::string_view line_break;  // around each marker
};

constexpr auto built_in_formats = std::to_array<BuiltInFormat>({
    // Granite 3.3
    {"<response></response>", "<think>", "</think>", "<response>", "</response>", ""},
    // Apriel 1.5
    {"[END FINAL RESPONSE]", "Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]", "",
     "\n[END FINAL RESPONSE]\n", "\n"},
    // Apertus
    {"Deliberation: enabled", "<|inner_prefix|>", "<|inner_suffix|>", "", "", ""},
});

void look_up_built_in(ReasoningFormat& format, std::string_view prompt) {
  for (const BuiltInFormat& known : built_in_formats) {
    if (!prompt.contains(known.clue)) continue;
    const std::string blank(known.line_break);
    format.source = FormatSource::built_in;
    format.open = known.open;
    format.close = known.close;
    format.answer_open = known.answer_open;
    format.answer_close = known.answer_close;
    format.blanks = {"", blank, blank, blank, blank};
  }
}

// A sample is short, so it may end inside the marker.
bool begins_with_marker(std::string_view text, std::string_view marker) {
  text = trim_start(text);
  return !text.empty() && (text.starts_with(marker) || marker.starts_with(text));
}

// What the model writes outweighs what its template shows.
void learn_from_sample(ReasoningFormat& format, const Sample& sample) {
  static const Pattern names_a_thought("(?i)think|thought|reason");
  if (format.is_known() && begins_with_marker(sample.text, format.open)) return;
  const std::string_view tag = first_marker(sample.text);
  if (names_a_thought.found_in(tag) && !closing_tag_of(tag).empty()) {
    const std::string blank(leading_blanks(*text_after(sample.text, tag)).substr(0, 1));
    format = {.source = FormatSource::generation,
              .open = std::string(tag),
              .close = closing_tag_of(tag),
              .blanks = {"", blank, blank, blank + blank, blank + blank},
              .thinking = format.thinking};
  } else if (sample.has_labelled_thought && !tag.empty()) {
    format = {.thinking = format.thinking};
  }
}

void apply_configured_markers(ReasoningFormat& format, const ReasoningSettings& configured,
                              const Render& render) {
  if (!configured.open && !configured.close) return;
  const std::string open = configured.open.value_or(format.open);
  const std::string mirrored = closing_tag_of(open);
  const bool keeps_close = format.is_known() || mirrored.empty();
  const Markers markers{
      open, configured.close.value_or(keeps_close ? format.close + format.answer_open : mirrored),
      format.is_known() ? format.blanks : ThoughtBlanks()};
  format = {.source = FormatSource::configuration, .thinking = format.thinking};
  set_markers(format, markers, render);
}

}  // namespace

DerivedFormat derive_format(const Render& render, const Generate& generate,
                            const ReasoningSettings& configured) {
  ReasoningFormat format{.thinking = derive_switch(render, configured)};
  const std::string on = render(one_question(format.thinking.on));
  if (const auto markers = derive_markers(render, format.thinking)) {
    format.source = FormatSource::chat_template;
    set_markers(format, *markers, render);
  }
  look_up_built_in(format, on);

  const Sample sample = generate(one_question(format.thinking.on, sample_question));
  if (!format.is_opened_by(on)) learn_from_sample(format, sample);
  apply_configured_markers(format, configured, render);

  format.template_opens = format.is_opened_by(on);
  const std::string off = render(one_question(format.thinking.off));
  format.template_opens_when_off = format.is_opened_by(off);
  format.thought_when_off =
      text_between(after_question(off), format.open, format.close).value_or("");
  if (format.template_opens_when_off) format.thinking.is_firm = false;
  derive_markup(format, render);
  const bool thinks = format.template_opens || sample.has_labelled_thought ||
                      begins_with_marker(sample.text, format.open) ||
                      (!format.is_known() && !first_marker(sample.text).empty());
  return {std::move(format), thinks, sample.has_labelled_thought};
}

ReasoningFormat configured_format(const ReasoningSettings& configured) {
  const Render nothing = [](const Conversation&) { return std::string(); };
  ReasoningFormat format;
  format.thinking.on = configured.on.value_or(format.thinking.on);
  format.thinking.off = configured.off.value_or(format.thinking.off);
  apply_configured_markers(format, configured, nothing);
  derive_markup(format, nothing);
  return format;
}

}  // namespace tazuna
