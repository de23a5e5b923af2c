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
  if (intent.source > IntentSource::model) {
    reason += fmt::format("; the intent model was {}", intent_source_names.of(intent.source));
  }
  return {"task", std::string(task_names.of(intent.task)), std::move(reason)};
}

Decision about_model(const Plan& plan, const Request& request) {
  const std::string& name = plan.models[0].name;
  std::string reason = name == request.model
                           ? "the client asked for it"
                           : fmt::format("{} routes this task to it", request.model);
  for (std::size_t i = 1; i < plan.models.size(); ++i) {
    reason += (i == 1 ? "; it falls back on " : ", ") + plan.models[i].name;
  }
  return {"model", name, std::move(reason)};
}

Decision about_thinking(const Plan& plan) {
  if (!plan.thinks) return {"thinking", "off", plan.thinking_reason};
  return {"thinking",
          fmt::format("{} tokens at first, {} at most, {}{}", plan.first_grant, plan.ceiling,
                      plan.shows_thought ? "shown" : "hidden",
                      plan.opens_thought ? ", opened by the gateway" : ""),
          plan.thinking_reason};
}

}  // namespace

Planning::Planning(const Settings& settings, const Profile& profile, std::string user,
                   Request& request)
    : settings_(settings),
      profile_(profile),
      request_(request),
      histogram_key_{.upstream = {}, .user = std::move(user)} {}

void Planning::read_words() {
  words_ = own_words(request_);
  declared_ = declared_tools(settings_, request_);
  consent_.switched = switched_classes(request_, declared_, words_.attached_tools);
  if (has_web_switch(words_.prose)) consent_.switched.insert(ToolClass::network);
}

void Planning::go_on_from(const Consent& earlier) {
  consent_.intent = earlier.intent;
  consent_.switched.insert(earlier.switched.begin(), earlier.switched.end());
}

bool Planning::read_intent() {
  rule_verdict_ = read_by_rules(words_.prose);
  consent_.intent = rule_verdict_.intent;
  if (!settings_.intent || request_.only_counts) return false;
  const bool web_matters =
      profile_.tools.access_to(ToolClass::network) == Access::on_request &&
      !consent_.switched.contains(ToolClass::network) &&
      std::ranges::count(declared_, ToolClass::network, &DeclaredTool::tool_class) > 0;
  return (web_matters && !rule_verdict_.web_is_clear) ||
         (task_matters(settings_, profile_, request_) && !rule_verdict_.task_is_clear);
}

void Planning::take_verdict(const Intent& verdict) {
  consent_.intent = combine(rule_verdict_, verdict);
}

Result<Plan> Planning::plan(const Learner& learner) {
  auto guards = withhold_tools(settings_, profile_, consent_, declared_, request_);
  if (!guards) return std::unexpected(guards.error());

  const TaskType task = consent_.intent.task;
  histogram_key_.shape = shape_of(request_, task);
  Plan plan = make_plan(settings_, profile_, request_, task, [&](const ModelSettings& model) {
    histogram_key_.upstream = model.upstream;
    FirstGrant grant = learner.first_grant(histogram_key_, profile_.thinking);
    first_grant_ = grant.tokens;
    return grant;
  });
  plan.guards = *std::move(guards);
  return plan;
}

Decisions Planning::decisions(const Plan& plan) const {
  Decisions all;
  if (request_.route == Route::chat) all.push_back(about_task(consent_.intent));
  all.push_back(about_model(plan, request_));
  all.push_back({"priority", std::string(priority_names.of(plan.priority)),
                 plan.priority == profile_.priority ? "the profile's" : "the client lowered it"});
  all.push_back(about_thinking(plan));
  if (plan.answer_limit) {
    all.push_back({"answer", fmt::format("{} tokens at most", *plan.answer_limit),
                   plan.answer_limit == request_.answer_limit ? "the client's limit"
                                                              : "the profile's limit"});
  }
  all.insert(all.end(), plan.guards.grants.begin(), plan.guards.grants.end());
  if (const auto& judge = plan.guards.rules.judge) {
    all.push_back({"judge", judge->model, "the profile's"});
  }
  return all;
}

}  // namespace tazuna
