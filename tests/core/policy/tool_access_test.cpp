#include "core/policy/tool_access.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>

#include "core/policy/tool_classes.hpp"
#include "core/turn/text_turn.hpp"
#include "formats/engine/adapter.hpp"
#include "support/property.hpp"
#include "support/requests.hpp"

namespace tazuna {
namespace {

TEST(ToolClasses, GoByNameAndParametersWithTheOperatorsNamesFirst) {
  using enum ToolClass;
  Settings settings;
  settings.tool_classes.emplace(read, wildcard_pattern({"wiki.*", "Fetch"}).value());
  for (const auto& [name, parameters, expected] : {std::tuple{"search_web", "", network},
                                                   {"mcp_x_brave-search", "", network},
                                                   {"Search", "", read},
                                                   {"search", "", network},
                                                   {"grab", "id pageUrl", network},
                                                   {"fs_read_file", "url", network},
                                                   {"knit", "curl", other},
                                                   {"runSubagent", "", shell},
                                                   {"helper", "subagent_type", shell},
                                                   {"fs__write_file", "", write},
                                                   {"wiki.get", "url", read},
                                                   {"wikiXget", "", other},
                                                   {"Fetch", "", read}}) {
    EXPECT_EQ(class_of(settings, name, parameters), expected) << name;
  }
}

// One of each class, in their order.
constexpr std::array tool_of_class = {"search_web", "run_in_terminal", "create_file", "read_file",
                                      "roll_dice"};

Prompt prompt_with_every_tool(bool as_text) {
  std::vector<std::string> declarations;
  declarations.reserve(tool_of_class.size());
  for (const char* name : tool_of_class) {
    declarations.push_back(
        as_text ? fmt::format("Use {0} like so:\n```tool\nTOOL_NAME: {0}\n```", name)
                : fmt::format(R"({{"type":"function","function":{{"name":"{}"}}}})", name));
  }
  if (!as_text) return prompt_with(fmt::format(R"("tools":[{}])", fmt::join(declarations, ",")));
  Prompt prompt = prompt_with();
  const std::string system = fmt::format("<tool_use_instructions>\n\n{}\n</tool_use_instructions>",
                                         fmt::join(declarations, "\n\n"));
  prompt.messages.insert(prompt.messages.begin(), {Role::system, {{.value = Json::of(system)}}});
  return prompt;
}

// All that a streaming client gets from a model that calls tools at random, in any syntax.
std::string reply_of_a_wilful_model(const Prompt& prompt, Guards guards, bool as_text) {
  TextTurn turn({.models = {{"m", ""}}, .guards = std::move(guards)}, prompt);
  std::string seen;
  const auto read = [&] {
    const Output output = turn.take_output(1000);
    seen += output.answer;
    for (const ToolCall& call : output.calls) seen += call.name;
  };
  while (!turn.is_over()) {
    turn.begin_leg({"e", "m", {true, true, true}, think_tags()});
    const std::string name = tool_of_class.at(static_cast<std::size_t>(pick(0, 4)));
    std::string text = "\nSo.\n";
    Ending ending{.kind = one_in(6) ? Ending::Kind::max_tokens : Ending::Kind::finished};
    if (one_in(2)) {
      ending.calls = {{name, "{}"}};
    } else if (as_text && one_in(2)) {
      text +=
          (one_in(2) ? "```tool\nTOOL_NAME: " : "tool_name: ") + name + (one_in(2) ? "\n```" : "");
    } else {
      text += fmt::format(R"(<tool_call>{{"name":"{}","arguments":{{}}}}</tool_call>)", name);
    }
    for (const std::string_view piece : split_anywhere(text, 9)) {
      turn.on_delta({.answer = std::string(piece), .answer_tokens = 1});
      if (one_in(2)) read();
    }
    turn.on_ending(std::move(ending));
    turn.check_now();
  }
  read();
  return seen;
}

// Promise 4.
RC_GTEST_PROP(ToolPromise, AnUngrantedToolIsNeverDeclaredAndItsCallNeverArrives, ()) {
  Profile profile;
  Consent consent{.intent = {.asks_for_web = one_in(2)}};
  std::array<bool, tool_of_class.size()> granted = {};
  for (std::size_t i = 0; i < granted.size(); ++i) {
    const auto tool_class = static_cast<ToolClass>(i);
    const auto access = static_cast<Access>(pick(0, 3));
    if (i > 0 && access == Access::on_request) continue;
    profile.tools.access[tool_class] = access;
    const bool switched = one_in(2);
    if (switched) consent.switched.insert(tool_class);
    granted.at(i) = access == Access::allow || (access != Access::deny && switched) ||
                    (access == Access::on_request && consent.intent.asks_for_web);
  }
  const bool as_text = one_in(2);
  Prompt prompt = prompt_with_every_tool(as_text);
  const Guards guards =
      withhold_tools({}, profile, consent, declared_tools({}, prompt), prompt).value();

  const EngineSettings engine;
  const auto kind = static_cast<EngineKind>(pick(0, 3));
  const std::string sent = adapter_for(kind).leg({prompt, engine, "m"}, {})->next_call()->body;
  const std::string reply = reply_of_a_wilful_model(prompt, guards, as_text);
  for (std::size_t i = 0; i < granted.size(); ++i) {
    RC_ASSERT(sent.contains(tool_of_class.at(i)) == granted.at(i));
    RC_ASSERT(granted.at(i) || !reply.contains(tool_of_class.at(i)));
  }
}

}  // namespace
}  // namespace tazuna
