#include "formats/reasoning/reasoning_format.hpp"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "base/util/text.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna {
namespace {

std::string_view origin_of(FormatSource source) {
  switch (source) {
    case FormatSource::assumed: return "assumed";
    case FormatSource::chat_template: return "from its template";
    case FormatSource::generation: return "from what it wrote";
    case FormatSource::built_in: return "built in";
    case FormatSource::configuration: return "from the configuration";
  }
  std::unreachable();
}

std::string listed(const TemplateArguments& arguments) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : arguments) pairs.push_back(fmt::format("{}={}", key, value));
  return fmt::format("{}", fmt::join(pairs, ", "));
}

}  // namespace

bool ReasoningFormat::is_opened_by(std::string_view prompt) const {
  return trim_end(prompt).ends_with(open);
}

bool ReasoningFormat::ends_in_closed_thought(std::string_view prompt,
                                             std::string_view thought) const {
  const auto start = prompt.rfind(open);
  if (start == std::string_view::npos) return false;
  const std::string_view before = trim_end(prompt.substr(0, start));
  if (before.ends_with(open) || (answer_open.empty() && before.ends_with(close))) return false;
  const auto rest = text_beyond(prompt.substr(start), fmt::format("{}{}{}", open, thought, close));
  return rest && trim(*rest).empty();
}

bool ReasoningFormat::fits_in_text() const {
  return is_known() && answer_open.empty() && close == closing_tag_of(open);
}

std::string ReasoningFormat::enclose(std::string_view thought) const {
  return fmt::format("{}{}{}{}{}{}", open, blanks.after_open, trim(thought, "\n"),
                     blanks.before_close, close, blanks.before_answer);
}

std::string ReasoningFormat::description() const {
  std::string text = fmt::format("{} opens a thought with {}, and {} closes it ({}).",
                                 template_opens ? "The template" : "The model", json_string(open),
                                 json_string(close + answer_open), origin_of(source));
  if (thinking.is_firm) {
    text += fmt::format(" Off is {}.", listed(thinking.off));
  } else {
    text += fmt::format(" Off is an empty thought{}{}.", thinking.off.empty() ? "" : ", with ",
                        listed(thinking.off));
  }
  std::vector<std::string_view> levels;
  levels.reserve(thinking.efforts.size());
  for (const auto& [level, arguments] : thinking.efforts) levels.push_back(effort_names.of(level));
  if (!levels.empty()) text += fmt::format(" Efforts: {}.", fmt::join(levels, ", "));
  return text;
}

const ReasoningFormat& think_tags() {
  static const ReasoningFormat format;
  return format;
}

}  // namespace tazuna
