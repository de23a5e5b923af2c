#pragma once

#include <string>
#include <vector>

#include "base/chat/error.hpp"
#include "base/chat/plan.hpp"
#include "base/chat/prompt.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

std::vector<std::string> allowed_models(const Settings& settings, const Profile& profile);

// Ollama's clients add ":latest" to a name that has no tag.
std::string model_named(const Settings& settings, const Profile& profile, std::string name);

std::optional<Error> check_model(const Settings& settings, const Profile& profile,
                                 const std::string& name);
std::optional<Error> check_route(const Profile& profile, Route route);
// What can be refused before its intent is known: whatever is not the user's to ask.
std::optional<Error> check_access(const Settings& settings, const Profile& profile,
                                  const Request& request);

Priority priority_of(const Profile& profile, const RequestFields& request);

// Whether the plan would differ by the task type.
bool task_matters(const Settings& settings, const Profile& profile, const Prompt& prompt);

// A request can ask for less than its profile gives, never for more.
Plan make_plan(const Settings& settings, const Profile& profile, const Prompt& prompt,
               const Intent& intent);
// Completes a plan that thinks.
void plan_thinking(const ThinkingSettings& profile, const ThinkingWish& wish, FirstGrant grant,
                   Plan& plan);

}  // namespace tazuna
