#include "formats/clients/known_clients.hpp"

#include <algorithm>
#include <vector>

#include "formats/clients/continue_dev.hpp"

namespace tazuna {
namespace {

std::vector<ClientQuirks> make_clients() {
  return {
      // First, since its wrapping trusts the least.
      {.name = "continue",
       .system_text =
           Pattern("<important_rules>|<tool_use_instructions>|You are in (?:chat|agent|plan) mode"),
       .tool_name = Pattern("^(?:fetch_url_content|read_currently_open_file|file_glob_search|"
                            "run_terminal_command|create_new_file|edit_existing_file|"
                            "single_find_and_replace)$"),
       .wrapping = Wrapping::last_paragraph,
       .works_on_code = true,
       .side_request =
           Pattern(R"((?:\A|>user\n)\s*(?:Given the following.{0,20}please reply with a title)"
                   "|The user has requested a section of code in a file to be rewritten"
                   "|ORIGINAL CODE:|Create a comprehensive summary of this conversation)")},
      {.name = "continue-cli",
       .system_text = Pattern(R"(\AYou are an agent in the Continue CLI)"),
       .works_on_code = true,
       .side_request = Pattern(R"(\A\s*Please provide a concise summary of our conversation)")},
      {.name = "copilot",
       .user_agent = Pattern("^GitHubCopilotChat/"),
       .header = "OpenAI-Intent",
       .user_text = Pattern(R"(</(?:userRequest|user_query)>\s*\z)", "</user"),
       .wrapping = Wrapping::closing_block,
       .works_on_code = true,
       .needs_thought_id = true,
       .hides_server_errors = true,
       .side_request = Pattern(R"(\A\s*(?:Please write a brief title for the following request)"
                               "|Summarize the conversation history so far)")},
      {.name = "claude-code",
       .user_agent = Pattern("^claude-cli/"),
       .works_on_code = true,
       .session_header = "X-Claude-Code-Session-Id",
       .side_request = Pattern(
           R"((?s)\A.{0,800}Your task is to create a detailed summary of the conversation)")},
      {.name = "codex",
       .user_agent = Pattern("^codex"),
       .works_on_code = true,
       .session_header = "Thread-Id",
       .side_request = Pattern(R"(\A\s*You are performing a CONTEXT CHECKPOINT COMPACTION)")},
      {.name = "opencode",
       .user_agent = Pattern("^opencode/"),
       .works_on_code = true,
       .side_instructions = Pattern(R"(\A\s*You are a title generator)")},
      {.name = "cline",
       .user_text = Pattern(R"(\A\s*<user_input\b)"),
       .wrapping = Wrapping::opening_block,
       .works_on_code = true},
      {.name = "open-webui",
       .header = "X-OpenWebUI-Chat-Id",
       .session_header = "X-OpenWebUI-Chat-Id",
       .side_request = Pattern(R"((?s)\A\s*### Task:.*</chat_history>\s*\z)"),
       .side_request_if_known = Pattern(R"(\A\s*### Task:)")},
      {.name = "other", .session_header = "Session-Id"},
  };
}

bool is_found(const std::optional<Pattern>& pattern, std::string_view text) {
  return pattern && pattern->found_in(text);
}

bool is_found(const std::optional<Pattern>& pattern, const Message& message) {
  return std::ranges::any_of(message.parts, [&](const Part& it) {
    return it.kind == Part::Kind::text && is_found(pattern, it.value.text());
  });
}

bool is_named(const ClientQuirks& client, const Headers& headers) {
  return is_found(client.user_agent, headers("User-Agent")) ||
         (!client.header.empty() && !headers(client.header).empty());
}

bool fits(const ClientQuirks& client, const Request& request) {
  const auto shows = [&](const Message& it) {
    if (it.role == Role::system) return is_found(client.system_text, it);
    return it.role == Role::user && is_found(client.user_text, it) &&
           !continue_dev::tool_of_result(it);
  };
  return std::ranges::any_of(request.messages, shows) ||
         std::ranges::any_of(request.tools, [&](const Tool& it) {
           return is_found(client.tool_name, it.name.text());
         });
}

}  // namespace

std::span<const ClientQuirks> known_clients() {
  static const std::vector<ClientQuirks> clients = make_clients();
  return clients;
}

// Headers first, since a file that is quoted in a message cannot change them.
const ClientQuirks& client_of(const Request& request, const Headers& headers) {
  const auto clients = known_clients();
  auto found =
      std::ranges::find_if(clients, [&](const ClientQuirks& it) { return is_named(it, headers); });
  if (found == clients.end()) {
    found =
        std::ranges::find_if(clients, [&](const ClientQuirks& it) { return fits(it, request); });
  }
  return found == clients.end() ? clients.back() : *found;
}

bool is_side_request(const Prompt& prompt) {
  if (prompt.messages.empty()) {
    return std::ranges::any_of(known_clients(), [&](const ClientQuirks& it) {
      return is_found(it.side_request, prompt.completion_prompt.text());
    });
  }
  const Message& first = prompt.messages.front();
  const Message& last = prompt.messages.back();
  if (last.role == Role::user && is_found(prompt.client->side_request_if_known, last)) return true;
  return std::ranges::any_of(known_clients(), [&](const ClientQuirks& it) {
    return (first.role == Role::system && is_found(it.side_instructions, first)) ||
           (last.role == Role::user && is_found(it.side_request, last));
  });
}

}  // namespace tazuna
