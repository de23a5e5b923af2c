#pragma once

#include <string>
#include <vector>

#include "base/chat/error.hpp"
#include "base/chat/guards.hpp"
#include "base/chat/intent.hpp"
#include "base/chat/prompt.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// All that a request declares, in `tools` or in its system message.
std::vector<DeclaredTool> declared_tools(const Settings& settings, const Prompt& prompt);

// The classes that a header, a named tool_choice or an attached tool switches on.
ToolClasses switched_classes(const Prompt& prompt, const std::vector<DeclaredTool>& declared,
                             const std::vector<std::string>& attached);

// Takes the withheld tools out of the prompt. The guards that it returns reject calls to them.
Result<Guards> withhold_tools(const Settings& settings, const Profile& profile,
                              const Consent& consent, const std::vector<DeclaredTool>& declared,
                              Prompt& prompt);

}  // namespace tazuna
