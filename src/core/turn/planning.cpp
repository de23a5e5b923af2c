#include "core/turn/planning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/intent/question.hpp"
#include "core/policy/planner.hpp"
#include "core/policy/tool_access.hpp"

namespace tazuna {
namespace {

Decision about_task(const Intent& intent) {
  std::string reason = "read by the rules";
  if (intent.source == IntentSource::model) reason = "read by the intent model";
  if (intent.source != IntentSource::rules && intent.source != IntentSource::model) {
    reason += fmt::format("; the intent model was {}", intent_source_names.of(intent.source));
  }
  return {"task", std::string(task_names.of(intent.task)), std::move(reason)};
}

Decision about_model(const Plan& plan, const Prompt& prompt) {
  const std::string& name = plan.models[0].name;
  std::string reason = name == prompt.model
                           ? "the client asked for it"
                           : fmt::format("{} routes this task to it", prompt.model);
  for (std::size_t i = 1; i < plan.models.size(); ++i) {
    reason += (i == 1 ? "; it falls back on " : ", ") + plan.models[i].name;
  }
  return {"model", name, std::move(reason)};
}

Decision about_thinking(const Plan& plan) {
  if (!plan.thinks) return {"thinking", "off", plan.thinking_reason};
  return {"thinking",
          fmt::format("{} tokens at first, {} at most, {}{}{}", plan.first_grant, plan.ceiling,
                      plan.shows_thought ? "shown" : "hidden",
                      plan.opens_thought ? ", opened by the gateway" : "",
                      plan.effort ? fmt::format(", effort {}", effort_names.of(*plan.effort)) : ""),
          plan.thinking_reason};
}

Decisions decisions_of(const Plan& plan, const Profile& profile, const Prompt& prompt,
                       const Intent& intent) {
  Decisions all;
  if (prompt.route == Route::chat) all.push_back(about_task(intent));
  all.push_back(about_model(plan, prompt));
  all.push_back({"priority", std::string(priority_names.of(plan.priority)),
                 plan.priority == profile.priority ? "the profile's" : "the client lowered it"});
  all.push_back(about_thinking(plan));
  if (plan.answer_limit) {
    all.push_back(
        {"answer", fmt::format("{} tokens at most", *plan.answer_limit),
         plan.answer_limit == prompt.answer_limit ? "the client's limit" : "the profile's limit"});
  }
  for (const ToolDecision& tools : plan.guards.tool_decisions) {
    all.push_back({fmt::format("{} tools", tool_class_names.of(tools.tool_class)),
                   tools.is_open ? "granted" : "withheld", tools.reason});
  }
  if (const auto& judge = plan.guards.rules.judge) {
    all.push_back({"judge", judge->model, "the profile's"});
  }
  return all;
}

}  // namespace

IntentReading IntentReading::of(const Settings& settings, const Prompt& prompt) {
  IntentReading reading{own_words(prompt), declared_tools(settings, prompt)};
  reading.consent.switched =
      switched_classes(prompt, reading.declared, reading.words.attached_tools);
  if (has_web_switch(reading.words.prose)) reading.consent.switched.insert(ToolClass::network);
  return reading;
}

void IntentReading::go_on_from(const Consent& earlier) {
  consent.intent = earlier.intent;
  consent.switched.insert(earlier.switched.begin(), earlier.switched.end());
}

bool IntentReading::apply_rules(const Settings& settings, const Profile& profile,
                                const Prompt& prompt) {
  by_rules = read_by_rules(words.prose);
  consent.intent = by_rules.intent;
  if (!settings.intent || prompt.only_counts) return false;
  const bool web_matters =
      profile.tools.access_to(ToolClass::network) == Access::on_request &&
      !consent.switched.contains(ToolClass::network) &&
      std::ranges::count(declared, ToolClass::network, &DeclaredTool::tool_class) > 0;
  return (web_matters && !by_rules.web_is_clear) ||
         (task_matters(settings, profile, prompt) && !by_rules.task_is_clear);
}

void IntentReading::take_verdict(const Intent& verdict) {
  consent.intent = combine(by_rules, verdict);
}

Result<Planned> plan_turn(const Settings& settings, const Profile& profile, const std::string& user,
                          Prompt prompt, const IntentReading& reading) {
  auto guards = withhold_tools(settings, profile, reading.consent, reading.declared, prompt);
  if (!guards) return std::unexpected(guards.error());

  const TaskType task = reading.consent.intent.task;
  Plan plan = make_plan(settings, profile, prompt, task);
  plan.guards = *std::move(guards);
  HistogramKey histogram{settings.models.at(plan.models[0].name).upstream, user,
                         shape_of(prompt, task)};
  return Planned{std::move(prompt), std::move(plan), std::move(histogram)};
}

void complete_plan(Planned& planned, const Profile& profile, const Intent& intent,
                   const Learner& learner) {
  if (planned.plan.thinks) {
    FirstGrant grant = learner.first_grant(planned.histogram, profile.thinking);
    planned.learned_grant = grant.tokens;
    plan_thinking(profile.thinking, planned.prompt.thinking, std::move(grant), planned.plan);
  }
  planned.decisions = decisions_of(planned.plan, profile, planned.prompt, intent);
}

}  // namespace tazuna
