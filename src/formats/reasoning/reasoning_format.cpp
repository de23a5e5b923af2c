#include "formats/reasoning/reasoning_format.hpp"

#include <fmt/core.h>

#include "base/util/text.hpp"

namespace tazuna {

bool ReasoningFormat::is_opened_by(std::string_view prompt) const {
  return trim_end(prompt).ends_with(open);
}

bool ReasoningFormat::ends_in_closed_thought(std::string_view prompt,
                                             std::string_view thought) const {
  const auto start = prompt.rfind(open);
  if (start == std::string_view::npos || trim_end(prompt.substr(0, start)).ends_with(close)) {
    return false;
  }
  std::string rest(prompt.substr(start));
  std::erase(rest, '\n');
  return rest == fmt::format("{}{}{}", open, thought, close);
}

std::string ReasoningFormat::enclose(std::string_view thought) const {
  return fmt::format("{}\n{}\n{}\n\n", open, trim(thought, "\n"), close);
}

void ReasoningFormat::write_switches(JsonObject& template_arguments, bool thinks) const {
  for (const std::string& name : switches) template_arguments.boolean(name, thinks);
}

const ReasoningFormat& think_tags() {
  // Qwen's and GLM's templates read the first switch, DeepSeek's and Granite's the second.
  static const ReasoningFormat format{"<think>", "</think>", {"enable_thinking", "thinking"}};
  return format;
}

}  // namespace tazuna
