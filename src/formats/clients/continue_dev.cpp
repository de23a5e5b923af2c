#include "formats/clients/continue_dev.hpp"

#include <algorithm>

namespace tazuna {
namespace {

constexpr std::size_t max_text_tools = 2048;

}  // namespace

std::vector<TextTool> text_tools_in(std::string_view system) {
  static const Pattern opening(R"(```tool(?:_definition)?\s*\nTOOL_NAME: *(\S+))");
  static const Pattern parameter(R"((?m)^(?:TOOL|BEGIN)_ARG: *(\S+))");
  constexpr std::string_view closing_fence = "\n```";
  std::size_t read = system.find(text_tools_tag);
  if (read == std::string_view::npos) return {};
  read += text_tools_tag.size();
  system = system.substr(0, system.rfind("</tool_use_instructions>"));

  std::vector<TextTool> tools;
  auto open = read < system.size() ? opening.find(system, read) : std::nullopt;
  while (open && tools.size() < max_text_tools) {
    const auto next = opening.find(system, open->end);
    // A description may have fences of its own.
    const std::string_view until_next =
        Span{open->start, next ? next->start : system.size()}.of(system);
    const std::string_view block = until_next.substr(0, until_next.rfind(closing_fence));
    TextTool tool{std::string(*opening.capture(until_next)),
                  "",
                  {open->start,
                   open->start + std::min(block.size() + closing_fence.size(), until_next.size())}};
    for (const Span span : parameter.find_all(block)) {
      tool.parameters.append(*parameter.capture(span.of(block))).append(" ");
    }
    // An example follows the paragraph that describes it.
    if (!block.starts_with("```tool_definition")) {
      const auto paragraph = Span{read, open->start}.of(system).rfind("\n\n");
      tool.span.start = read + (paragraph == std::string_view::npos ? 0 : paragraph);
    }
    read = tool.span.end;
    if (tool.name != "example_tool") tools.push_back(std::move(tool));
    open = next;
  }
  return tools;
}

}  // namespace tazuna
