#include "core/guard/observe.hpp"

#include <algorithm>

#include "core/guard/objection.hpp"
#include "core/guard/stream_redactor.hpp"

namespace tazuna {
namespace {

using Action = Observed::Action;

void observe_text(const FilterRule& rule, std::string_view text, Observed::Part part,
                  std::vector<Observed>& found) {
  StreamRedactor redactor({rule});
  redactor.feed(text, true);
  if (redactor.blocked()) {
    found.push_back({Guard::filters, Action::block, rule.name, part});
  } else if (redactor.redactions() > 0) {
    found.push_back({Guard::filters, Action::redact, rule.name, part, redactor.redactions()});
  }
}

}  // namespace

std::vector<Observed> observe_rules(const OutputRules& rules, std::span<const DeclaredTool> tools,
                                    const ShownReply& reply) {
  std::vector<Observed> found;
  const auto observe_calls = [&](Guard guard, const std::string& rule, auto breaks_rule) {
    const auto count = std::ranges::count_if(reply.calls, [&](const ToolCall& call) {
      return breaks_rule(call.name, Json::parse_or_absent(call.arguments));
    });
    if (count > 0)
      found.push_back({guard, Action::reject, rule, Observed::Part::call, static_cast<int>(count)});
  };
  const auto observe_arguments = [&](Guard guard, const FilterRule& rule) {
    observe_calls(guard, rule.name, [&](const std::string& /*tool*/, const Json& arguments) {
      return matches_json({rule}, arguments);
    });
  };

  for (const FilterRule& rule : rules.filters) {
    observe_text(rule, reply.thought, Observed::Part::thought, found);
    observe_text(rule, reply.answer, Observed::Part::answer, found);
    observe_arguments(Guard::filters, rule);
  }
  for (const FilterRule& rule : rules.denied_arguments) observe_arguments(Guard::tool_rules, rule);
  if (!rules.allowed_hosts) return found;
  observe_calls(Guard::tool_rules, "tools.allowed_hosts",
                [&](const std::string& name, const Json& arguments) {
                  const auto tool = std::ranges::find(tools, name, &DeclaredTool::name);
                  return tool != tools.end() && tool->tool_class == ToolClass::network &&
                         !stays_within(*rules.allowed_hosts, arguments);
                });
  return found;
}

}  // namespace tazuna
