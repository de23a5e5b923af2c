#include "core/policy/tool_classes.hpp"

#include <unordered_map>

#include "base/util/text.hpp"
#include "formats/clients/tool_names.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_remembered_names = 4096;
constexpr std::size_t max_remembered_name_bytes = 128;

using Classes = std::map<ToolClass, Pattern>;

Pattern any_of_names(std::string_view names) {
  static const Pattern word(R"(\S+)");
  std::vector<std::string> wildcards;
  for (const Span span : word.find_all(names)) wildcards.emplace_back(span.of(names));
  return wildcard_pattern(wildcards).value();
}

const Classes& clients_tools() {
  static const Classes classes = [] {
    Classes all;
    for (const auto& [tool_class, names] : clients_tool_names)
      all.emplace(tool_class, any_of_names(names));
    return all;
  }();
  return classes;
}

// Common names, in lower case and with _ for -. Clients put an MCP server's name in front.
const Classes& common_tools() {
  static const Classes classes = {
      {ToolClass::network, any_of_names(R"(
           search fetch browse browser curl wget *_fetch *web*search* *search*web* *web*fetch*
           *fetch*url* *fetch*web* *fetch*page* *open_url* *read_url* *get_url* *visit*page*
           *internet* *online*search* *search*online* *news_search* *search_news* *http_* *browser_*
           *browse_* *scrape* *crawl* *download* *google*search* *search*google* bing_* *_bing_*
           *brave* *tavily* *duckduckgo* *searx* *serpapi* *serper* *perplexity* exa_* *_exa
           *_exa_* *wikipedia* *playwright* *puppeteer* *context7*)")},
      {ToolClass::shell, any_of_names(R"(
           *subagent* *sub_agent* *spawn*agent* *run_agent* *start_agent* *create_agent*
           *launch_agent* *delegate* agent exec python terminal *shell* *_bash
           *run_command* *execute_command* *run_code* *execute_code* *run_python* *execute_python*
           *code_interpreter* *start_process*)")},
      {ToolClass::write, any_of_names(R"(
           *write_file* *edit_file* *move_file* *delete_file* *create_file* *create_directory*)")},
      {ToolClass::read, any_of_names(R"(
           *read_file *read_text_file *read_multiple_files *list_directory *directory_tree
           *search_files *get_file_info)")},
  };
  return classes;
}

std::optional<ToolClass> find_in(const Classes& classes, std::string_view name) {
  for (const auto& [tool_class, pattern] : classes) {
    if (pattern.found_in(name)) return tool_class;
  }
  return std::nullopt;
}

struct Known {
  std::optional<ToolClass> as_clients;
  std::optional<ToolClass> as_common;
};

// An agent declares the same names in every request.
Known known_class(std::string_view name) {
  static const Pattern dash("[.-]");
  thread_local std::unordered_map<std::string, Known> state;
  if (const auto found = state.find(std::string(name)); found != state.end()) {
    return found->second;
  }
  const Known known{find_in(clients_tools(), name),
                    find_in(common_tools(), dash.replace_all(lowercase(name), "_"))};
  if (state.size() == max_remembered_names) state.clear();
  if (name.size() <= max_remembered_name_bytes) state.emplace(name, known);
  return known;
}

}  // namespace

ToolClass class_of(const Settings& settings, std::string_view name, std::string_view parameters) {
  static const Pattern url_parameter(
      R"((?:^| |_|-)(?i:urls?|href)(?: |$)|[a-z]U(?:rl|RL)s?(?: |$))");
  static const Pattern agent_parameter(R"((?i)(?:^| )(?:sub_?agent\w*|agent_?type)(?: |$))");
  if (const auto found = find_in(settings.tool_classes, name)) return *found;
  const auto [clients, common] = known_class(name);
  if (clients) return *clients;
  if (common == ToolClass::network || common == ToolClass::shell) return *common;
  if (url_parameter.found_in(parameters)) return ToolClass::network;
  return agent_parameter.found_in(parameters) ? ToolClass::shell
                                              : common.value_or(ToolClass::other);
}

}  // namespace tazuna
