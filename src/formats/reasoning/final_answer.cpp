#include "formats/reasoning/final_answer.hpp"

#include <fmt/core.h>

#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

bool holds_one_answer(std::string_view box) {
  static const Pattern command(R"(\\[a-z]+\{)");
  static const Pattern content(R"([\pL\pN])");
  // A comma separates answers, unless it groups digits or stands in a tuple or an interval.
  static const Pattern not_a_list(R"(\d,\d\d\d\b|\{,\}|\\,|[(\[][^)\]]*[)\]])");
  static const Pattern separator(R"([,;\n、，]|\\\\|\b(?:and|or)\b)");
  return content.found_in(command.replace_all(std::string(box), "")) &&
         !separator.found_in(
             not_a_list.replace_all(not_a_list.replace_all(std::string(box), "0"), "0"));
}

}  // namespace

std::string final_answer_cue(std::string_view heading) {
  return fmt::format("**{}**\n\\boxed", heading);
}

std::optional<std::string_view> box_at_start(std::string_view text) {
  if (!text.empty() && !text.starts_with('{')) return "";
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') ++depth;
    if (text[i] != '}' || --depth > 0) continue;
    const std::string_view box = text.substr(0, i + 1);
    return holds_one_answer(box) ? box : "";
  }
  return std::nullopt;
}

std::string_view whole_paragraphs(std::string_view thought) {
  constexpr std::string_view blank_line = "\n\n";
  const std::size_t last = thought.rfind(blank_line);
  return last == std::string_view::npos ? "" : thought.substr(0, last + blank_line.size());
}

}  // namespace tazuna
