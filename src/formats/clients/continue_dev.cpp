#include "formats/clients/continue_dev.hpp"

#include <algorithm>
#include <utility>

#include "base/util/text.hpp"
#include "base/wire/json_strings.hpp"
#include "base/wire/json_writer.hpp"

namespace tazuna::continue_dev {
namespace {

constexpr std::size_t max_text_tools = 2048;
constexpr std::string_view text_tools_tag = "<tool_use_instructions>";

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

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

bool declares_text_tools(const Message& message) {
  return message.role == Role::system && std::ranges::any_of(message.parts, [](const Part& it) {
           return it.value.text().contains(text_tools_tag);
         });
}

void remove_text_tools(Message& message, const std::set<std::string_view>& withheld) {
  const std::string system = message.text();
  std::string rest;
  std::size_t copied = 0;
  for (const TextTool& tool : text_tools_in(system)) {
    if (!withheld.contains(tool.name)) continue;
    rest += Span{copied, tool.span.start}.of(system);
    copied = tool.span.end;
  }
  if (copied > 0) message.parts = {{.value = Json::of(rest.append(system, copied))}};
}

ToolCall take_call(std::string_view& text) {
  static const Pattern name(
      R"((?i)tool_?name:[\s\v\pZ\x{FEFF}]*(.*?)[\s\v\pZ\x{FEFF}]*(?:$|tool_?name:))");
  static const Pattern argument_begin("(?i)begin_?arg:(.*)");
  static const Pattern argument_end("(?i)end_?arg");
  if (text.starts_with('`')) take_line(text);
  ToolCall call{std::string(name.capture(take_line(text)).value_or("")), ""};

  JsonObject arguments;
  while (const auto key = argument_begin.capture(take_line(text))) {
    const auto end = argument_end.find(text);
    if (!end) return call;
    const std::size_t last_line = text.rfind('\n', end->start) + 1;
    arguments.raw(trim(*key), as_json_value(trim(text.substr(0, last_line))));
    text.remove_prefix(last_line);
    take_line(text);
  }
  call.arguments = arguments.close();
  return call;
}

std::optional<std::string_view> tool_of_result(const Message& message) {
  static const Pattern opening(R"(\A\s*Tool output for (\S*))");
  if (message.role != Role::user || message.parts.empty()) return std::nullopt;
  return opening.capture(message.parts[0].value.text());
}

std::optional<Error> check_set_up(const Request& request) {
  static const Pattern rendered_history(
      R"((?s)\A\s*(?:<\|im_start\|>.*<\|im_start\|>assistant)"
      R"(|(?:<\|begin_of_text\|>)?<\|start_header_id\|>.*assistant<\|end_header_id\|>)"
      R"(|(?:<bos>)?<start_of_turn>.*<start_of_turn>model)"
      R"(|(?:<s>)?\[INST\].*\[/INST\])"
      R"(|.*(?:DeepSeek Coder|<important_rules>).*### Instruction:.*### Response:)\s*\z)");
  const auto is_rendered = [&](const Part& it) {
    return it.kind == Part::Kind::text && rendered_history.found_in(it.value.text());
  };
  if (request.messages.size() != 1 ||
      std::ranges::none_of(request.messages[0].parts, is_rendered)) {
    return std::nullopt;
  }
  return invalid_field("messages",
                       "this is a whole conversation rendered into one message, as Continue sends "
                       "under `provider: vllm`. In Continue's config.yaml write `provider: openai` "
                       "and `capabilities: [tool_use]`; `tazuna client continue` prints it all");
}

}  // namespace tazuna::continue_dev
