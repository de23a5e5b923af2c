#include "core/turn/planning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/intent/question.hpp"
#include "core/policy/phrases.hpp"
#include "core/policy/planner.hpp"
#include "core/policy/short_answers.hpp"
#include "core/policy/tool_access.hpp"
#include "formats/clients/known_clients.hpp"
#include "formats/reasoning/final_answer.hpp"

namespace tazuna {
namespace {

// Budgets and early exit are learned for each task type.
bool task_is_learned_from(const Profile& profile) {
  const ThinkingSettings& thinking = profile.thinking;
  return thinking.mode != ThinkingMode::off &&
         (thinking.learn || thinking.early_exit != EarlyExitMode::off);
}

Decision about_task(const Intent& intent) {
  if (intent.source == IntentSource::unread)
    return {"task", "unread", "nothing in the plan depends on it"};
  std::string reason = "read by the rules";
  if (intent.source == IntentSource::model) reason = "read by the intent model";
  if (intent.may_need_thought) reason += "; in doubt, it may need thought";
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

// Not where a program reads the answer, or the client has begun it.
bool offers_web(const Profile& profile, const Prompt& prompt, const IntentReading& reading) {
  const Intent& intent = reading.consent.intent;
  return profile.tools.offers_web && intent.may_want_web && !intent.asks_for_web &&
         reading.may_open_web(profile) && prompt.tool_choice.kind != ToolChoice::Kind::none &&
         !prompt.has_output_format() && prompt.prefill.empty() && !is_side_request(prompt);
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
  if (!plan.web_offer.empty()) {
    all.push_back({"web offer", "ends the answer",
                   intent.web_source == WebSource::model
                       ? "the intent model found that the message may want the web"
                       : "the rules found that the message may want the web"});
  }
  if (const auto& judge = plan.guards.rules.judge) {
    all.push_back({"judge", judge->model, "the profile's"});
  } else if (profile.observed.judge) {
    all.push_back({"judge", profile.observed.judge->model, "observed, and not enforced"});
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
  // The rules are the largest part of a short request's cost.
  if (profile.tools.access_to(ToolClass::network) != Access::on_request &&
      !task_matters(settings, profile, prompt) && !task_is_learned_from(profile)) {
    consent.intent.source = IntentSource::unread;
    return false;
  }
  by_rules = read_by_rules(words.prose);
  consent.intent = by_rules.intent;
  if (!settings.intent || prompt.only_counts) return false;
  const bool web_matters =
      may_open_web(profile) &&
      (settings.intent->opens_web || (profile.tools.offers_web && !by_rules.intent.may_want_web));
  return (web_matters && !by_rules.web_is_clear) ||
         (task_matters(settings, profile, prompt) && !by_rules.task_is_clear);
}

void IntentReading::take_verdict(const Settings& settings, const Intent& verdict) {
  consent.intent = combine(by_rules, verdict, settings.intent && settings.intent->opens_web);
}

bool IntentReading::may_open_web(const Profile& profile) const {
  return profile.tools.access_to(ToolClass::network) == Access::on_request &&
         !consent.switched.contains(ToolClass::network) &&
         std::ranges::count(declared, ToolClass::network, &DeclaredTool::tool_class) > 0;
}

void IntentReading::accept_offer() {
  consent.intent = {.task = TaskType::lookup, .asks_for_web = true, .web_source = WebSource::offer};
}

Result<Planned> plan_turn(const Settings& settings, const Profile& profile, const std::string& user,
                          Prompt prompt, const IntentReading& reading) {
  auto guards = withhold_tools(settings, profile, reading.consent, reading.declared, prompt);
  if (!guards) return std::unexpected(guards.error());

  const Intent& intent = reading.consent.intent;
  Plan plan = make_plan(settings, profile, prompt, intent);
  plan.guards = *std::move(guards);
  if (offers_web(profile, prompt, reading)) {
    plan.web_offer = phrases_in(language_of(prompt.messages)).web_offer;
  }
  const ModelSettings& model = settings.models.at(plan.models[0].name);
  HistogramKey histogram{model.upstream, user, shape_of(prompt, intent.task)};
  Planned planned{std::move(prompt), std::move(plan), std::move(histogram)};
  if (may_exit_early(planned, profile)) {
    planned.language = language_of(planned.prompt.messages);
    planned.why_no_early_exit =
        planned.plan.guards.callable.empty()
            ? why_no_early_exit(planned.prompt, model, intent.task, reading.words.prose)
            : "the request has tools";
  }
  return planned;
}

bool may_exit_early(const Planned& planned, const Profile& profile) {
  return planned.plan.thinks && profile.thinking.early_exit != EarlyExitMode::off &&
         planned.why_no_early_exit.empty();
}

void complete_plan(Planned& planned, const Profile& profile, const Intent& intent,
                   const Learner& learner) {
  if (planned.plan.thinks) {
    FirstGrant grant = learner.first_grant(planned.histogram, profile.thinking);
    planned.learned_grant = grant.tokens;
    plan_thinking(profile.thinking, planned.prompt.thinking, std::move(grant), planned.plan);
  }
  planned.decisions = decisions_of(planned.plan, profile, planned.prompt, intent);
  if (may_exit_early(planned, profile)) {
    planned.decisions.push_back({"early exit",
                                 std::string(early_exit_mode_names.of(profile.thinking.early_exit)),
                                 "it may have one short answer"});
  } else if (!planned.why_no_early_exit.empty()) {
    planned.decisions.push_back({"early exit", "off", std::string(planned.why_no_early_exit)});
  }
}

void plan_early_exit(Planned& planned, const Profile& profile, TaskType task,
                     std::string_view weights, const Calibration& calibration, double draw) {
  planned.audits = {fmt::format("{} {}", planned.histogram.upstream, weights),
                    fmt::format("{}, {}", task_names.of(task), language_names.of(planned.language)),
                    planned.histogram.user};
  auto [chosen, reason] = calibration.choose(planned.audits, profile.thinking.early_exit, draw);
  if (!chosen) {
    planned.decisions.push_back({"trials", "none", std::move(reason)});
    return;
  }
  planned.decisions.push_back({"trials",
                               fmt::format("{} at {}", chosen->cuts ? "cut" : "audit",
                                           stop_rules.at(chosen->rule).min_probability),
                               std::move(reason)});
  chosen->cue = final_answer_cue(phrases_in(planned.language).final_answer);
  planned.plan.early_exit = std::move(chosen);
}

}  // namespace tazuna
