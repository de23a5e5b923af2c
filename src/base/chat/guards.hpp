#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/chat/hosts.hpp"
#include "base/chat/tool_class.hpp"
#include "base/chat/units.hpp"
#include "base/wire/json.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {

// It is matched against folded text.
struct FilterRule {
  StreamPattern pattern;
  bool blocks = false;                                 // else it redacts
  bool (*confirms)(std::string_view match) = nullptr;  // what an expression cannot say
  // Whether the start of a match, in a text that is cut short there, must not be shown either.
  bool (*gives_away)(std::string_view start) = [](std::string_view start) {
    return start.size() >= 3;
  };
  std::string name = {};  // where it stands in the profile
};

using FilterRules = std::vector<FilterRule>;

struct Judge {
  std::string model;
  std::string rule;
  Duration timeout = std::chrono::minutes(1);
};

// What a profile demands of all output.
struct OutputRules {
  FilterRules filters = {};
  FilterRules denied_arguments = {};
  std::optional<Hosts> allowed_hosts = {};  // of network tools; any, if not given
  std::optional<Judge> judge = {};

  bool empty() const {
    return filters.empty() && denied_arguments.empty() && !allowed_hosts && !judge;
  }
};

struct DeclaredTool {
  std::string name;
  ToolClass tool_class = ToolClass::other;
  Json parameters = {};
  bool is_strict = false;  // its client counts on every call fitting the parameters
};

struct ToolDecision {
  ToolClass tool_class;
  bool is_open;  // else withheld
  std::string reason;
};

// What a turn's output is checked against.
struct Guards {
  OutputRules rules = {};
  std::vector<DeclaredTool> callable = {};
  std::vector<std::string> withheld_tools = {};
  bool runs_text_calls = false;  // the client is Continue, with its tools in the system message
  std::vector<ToolDecision> tool_decisions = {};  // one for each class that the request declared
};

}  // namespace tazuna
