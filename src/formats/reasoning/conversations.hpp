#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/request.hpp"
#include "formats/config/settings.hpp"

// The short conversations that a probe has rendered. Each text in them is a word that no template
// has, so whatever stands between two of those words is the template's own.

namespace tazuna {

namespace probe_word {
inline constexpr std::string_view system = "ProbeSystem";
inline constexpr std::string_view question = "ProbeQuestion";
inline constexpr std::string_view thought = "ProbeThought";
inline constexpr std::string_view answer = "ProbeAnswer";
inline constexpr std::string_view follow_up = "ProbeFollowUp";
inline constexpr std::string_view tool = "ProbeTool";
inline constexpr std::string_view parameter = "ProbeParameter";
inline constexpr std::string_view argument = "ProbeArgument";
inline constexpr std::string_view result = "ProbeResult";
inline constexpr std::string_view call_id =
    "ProbeCall";  // Mistral's templates demand nine letters.
inline constexpr std::string_view effort = "ProbeEffort";
// An expression for any of them.
inline constexpr std::string_view any = "Probe[A-Z](?:ollowUp|[a-z]+)";
}  // namespace probe_word

struct Conversation {
  std::vector<Message> messages;
  TemplateArguments arguments = {};
  bool declares_tool = false;

  // Then no new turn is begun after it.
  bool ends_in_answer() const { return messages.back().role == Role::assistant; }
};

// The prompt that an engine makes of a conversation. Empty, if it refuses to.
using Render = std::function<std::string(const Conversation&)>;

Conversation one_question(TemplateArguments arguments = {},
                          std::string_view text = probe_word::question);
// A question, and its answer with a thought.
Conversation answered_question(TemplateArguments arguments);
// A system message, a question, its answer with no thought, and another question.
Conversation two_questions(TemplateArguments arguments);
// A question, a call with a thought, and its result.
Conversation tool_round(TemplateArguments arguments,
                        std::string_view call_id = probe_word::call_id);
// The tool of that round, as a list in OpenAI's format.
std::string probe_tools_json();

// Empty, if the prompt does not have the question.
std::string after_question(std::string_view prompt);
// Each gives nothing if a word is missing.
std::optional<std::string_view> text_after(std::string_view prompt, std::string_view word);
std::optional<std::string_view> text_between(std::string_view prompt, std::string_view first,
                                             std::string_view second);

}  // namespace tazuna
