#include "core/policy/tool_access.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/util/text.hpp"
#include "core/policy/tool_classes.hpp"
#include "formats/clients/continue_dev.hpp"

namespace tazuna {
namespace {

using NameSet = std::set<std::string_view>;

constexpr std::string_view web_is_off_note =
    "Web tools are off for this message. If the web is needed, tell the user that they can write "
    "#web in their message to turn them on.";

std::string parameter_names(const Json& schema) {
  std::string names;
  for (const Json& value : schema.values()) {
    if (value.key() != "properties") continue;
    for (const Json& property : value.children()) names.append(property.key()).append(" ");
  }
  return names;
}

bool holds_web_content(const Settings& settings, const std::vector<DeclaredTool>& declared,
                       const Prompt& prompt) {
  NameSet network;
  for (const DeclaredTool& tool : declared) {
    if (tool.tool_class == ToolClass::network) network.insert(tool.name);
  }
  const auto is_network = [&](std::string_view name, std::string_view arguments) {
    std::string keys;
    for (const Json& it : Json::parse_or_absent(std::string(arguments)).values()) {
      keys.append(it.key()).append(" ");
    }
    return network.contains(name) || class_of(settings, name, keys) == ToolClass::network;
  };
  return std::ranges::any_of(prompt.messages, [&](const Message& message) {
    const auto result_of = continue_dev::tool_of_result(message);
    return (result_of && is_network(*result_of, "")) ||
           std::ranges::any_of(message.calls, [&](const PastCall& call) {
             return is_network(call.name.text(), call.arguments.text());
           });
  });
}

struct Ruling {
  bool opens;
  std::string_view reason;
};

std::string_view why_web_is_open(WebSource source) {
  if (source == WebSource::model)
    return "the intent model took the user's words to ask for the web";
  return source == WebSource::offer ? "the user accepted the offer of the web"
                                    : "the user's words ask for the web";
}

Ruling rule_on(ToolClass tool_class, Access access, const Consent& consent, bool is_locked) {
  if (access == Access::deny) return {false, "the profile denies them"};
  if (is_locked && (tool_class == ToolClass::shell || tool_class == ToolClass::write)) {
    return {false, "the conversation holds content from the web"};
  }
  if (access == Access::allow) return {true, "the profile allows them"};
  if (consent.switched.contains(tool_class)) return {true, "the user switched them on"};
  if (access == Access::on_switch) return {false, "the user did not switch them on"};
  if (consent.intent.asks_for_web) return {true, why_web_is_open(consent.intent.web_source)};
  return {false, "the user's words do not ask for the web"};
}

// A name that is declared twice goes if either declaration must.
NameSet withhold(const ToolSettings& tools, const Consent& consent, bool is_locked,
                 const std::vector<DeclaredTool>& declared, Guards& guards, Prompt& prompt) {
  NameSet withheld;
  ToolClasses classes;
  for (const auto& [name, tool_class, parameters, is_strict] : declared) {
    const Access access = tools.access_to(tool_class);
    const auto [opens, reason] = rule_on(tool_class, access, consent, is_locked);
    if (classes.insert(tool_class).second) {
      guards.tool_decisions.push_back({tool_class, opens, std::string(reason)});
    }
    if (opens) continue;
    if (withheld.insert(name).second) guards.withheld_tools.push_back(name);
    if (tool_class == ToolClass::network && access != Access::deny)
      prompt.system_note = web_is_off_note;
  }
  return withheld;
}

Error denied(std::string_view what, ToolClass tool_class) {
  return {ErrorCode::tool_denied,
          fmt::format("tool_choice: {} is open to you here. Leave tool_choice out, or ask the "
                      "operator to set `tools.{}: allow` in your profile.",
                      what, tool_class_names.of(tool_class)),
          "tool_choice"};
}

}  // namespace

std::vector<DeclaredTool> declared_tools(const Settings& settings, const Prompt& prompt) {
  std::vector<DeclaredTool> declared;
  for (const Tool& tool : prompt.tools) {
    const Json parameters = tool.declaration["function"]["parameters"];
    declared.push_back({std::string(tool.name.text()),
                        class_of(settings, tool.name.text(), parameter_names(parameters)),
                        parameters, tool.declaration["function"]["strict"].boolean() == true});
  }
  for (const Message& message : prompt.messages) {
    if (!continue_dev::declares_text_tools(message)) continue;
    for (const continue_dev::TextTool& tool : continue_dev::text_tools_in(message.text())) {
      declared.push_back({tool.name, class_of(settings, tool.name, tool.parameters)});
    }
  }
  return declared;
}

ToolClasses switched_classes(const Prompt& prompt, const std::vector<DeclaredTool>& declared,
                             const std::vector<std::string>& attached) {
  NameSet named(attached.begin(), attached.end());
  if (prompt.tool_choice.kind == ToolChoice::Kind::named) named.insert(prompt.tool_choice.name);
  ToolClasses classes = prompt.switched;
  for (const DeclaredTool& tool : declared) {
    if (named.contains(tool.name)) classes.insert(tool.tool_class);
  }
  return classes;
}

Result<Guards> withhold_tools(const Settings& settings, const Profile& profile,
                              const Consent& consent, const std::vector<DeclaredTool>& declared,
                              Prompt& prompt) {
  const bool is_locked =
      profile.tools.locks_after_web && holds_web_content(settings, declared, prompt);
  Guards guards{
      .rules = profile.output,
      .runs_text_calls = std::ranges::any_of(prompt.messages, continue_dev::declares_text_tools)};

  guards.withheld_tools = prompt.hosted_tools;

  const NameSet withheld = withhold(profile.tools, consent, is_locked, declared, guards, prompt);

  using Choice = ToolChoice::Kind;
  ToolChoice& choice = prompt.tool_choice;
  for (const DeclaredTool& tool : declared) {
    const bool is_chosen =
        choice.kind == Choice::named ? tool.name == choice.name : choice.kind != Choice::none;
    if (is_chosen && !withheld.contains(tool.name)) guards.callable.push_back(tool);
  }
  if (guards.callable.empty() && choice.kind == Choice::named) {
    const auto tool = std::ranges::find(declared, choice.name, &DeclaredTool::name);
    return std::unexpected(denied("no tool named " + in_quotes(choice.name), tool->tool_class));
  }
  if (guards.callable.empty() && choice.kind == Choice::required) {
    return std::unexpected(denied("none of these tools", declared.back().tool_class));
  }

  const auto removed = std::erase_if(
      prompt.tools, [&](const Tool& it) { return withheld.contains(it.name.text()); });
  prompt.lost_all_tools = removed > 0 && prompt.tools.empty();
  for (Message& message : prompt.messages) {
    if (continue_dev::declares_text_tools(message))
      continue_dev::remove_text_tools(message, withheld);
  }
  return guards;
}

}  // namespace tazuna
