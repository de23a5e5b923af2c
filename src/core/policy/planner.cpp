#include "core/policy/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "core/policy/phrases.hpp"
#include "formats/clients/known_clients.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_compared_name_bytes = 200;
constexpr Tokens typical_answer_tokens = 400;

std::vector<ModelChoice> choose_models(const Settings& settings,
                                       const std::vector<std::string>& allowed,
                                       const ModelSettings& model, const Prompt& prompt) {
  const std::string usual_wrap_up(phrases_in(language_of(prompt.messages)).wrap_up);
  std::vector<ModelChoice> choices;
  const auto add = [&](const std::string& name) {
    if (contains(allowed, name)) {
      choices.push_back({name, settings.models.at(name).wrap_up.value_or(usual_wrap_up)});
    }
  };
  add(model.name);
  // Another model's vectors would not compare with this one's.
  if (prompt.route != Route::embeddings) std::ranges::for_each(model.fallback, add);
  return choices;
}

std::vector<std::string> dropped_fields(const Settings& settings, const ModelSettings& model,
                                        const Prompt& prompt) {
  std::vector<std::string> dropped = prompt.dropped;
  for (const Json& field : prompt.extra_fields) {
    const bool passes = std::ranges::all_of(model.engines, [&](const std::string& engine) {
      return contains(settings.engines.at(engine).pass_fields, field.key());
    });
    if (!passes) dropped.emplace_back(field.key());
  }
  return dropped;
}

const ModelSettings& routed(const Settings& settings, const std::vector<std::string>& allowed,
                            const std::string& name, TaskType task) {
  const ModelSettings& asked = settings.models.at(name);
  if (!asked.is_router()) return asked;
  const auto route = asked.by_task.find(task);
  const bool is_open = route != asked.by_task.end() && contains(allowed, route->second);
  return settings.models.at(is_open ? route->second : asked.default_model);
}

// Whatever the task. Empty, if it may think.
std::string_view why_never_thinks(const Profile& profile, const Prompt& prompt) {
  if (prompt.route != Route::chat) return "not a chat";
  if (profile.thinking.mode == ThinkingMode::off) return "off in the profile";
  if (prompt.thinking.declined || prompt.thinking.ceiling == 0) return "declined by the client";
  if (!prompt.prefill.empty()) return "the client began the answer";
  return is_side_request(prompt) ? "a client's side request" : "";
}

bool leaves_thinking_to_task(const Profile& profile, const ThinkingWish& wish) {
  return profile.thinking.mode == ThinkingMode::automatic && !wish.wanted;
}

// When in doubt, it does.
bool thinks_by_task(const Intent& intent, const ClientQuirks& client) {
  return needs_thought(intent.task) || intent.may_need_thought ||
         (client.works_on_code && !rewrites_text(intent.task));
}

// A higher one would ask for a thought that the ceiling must then cut.
Effort highest_effort_within(Tokens ceiling) {
  constexpr auto min_ceilings = std::to_array<std::pair<Effort, Tokens>>(
      {{Effort::max, 32'000}, {Effort::high, 8'000}, {Effort::medium, 2'000}});
  for (const auto& [effort, min_ceiling] : min_ceilings) {
    if (ceiling >= min_ceiling) return effort;
  }
  return Effort::low;
}

// The engine would fetch any other URL, from inside the operator's network.
std::optional<Error> check_media(const Hosts& hosts, const std::vector<Message>& messages) {
  static const Pattern web_url(R"((?i)\Ahttps?://)");
  for (std::size_t i = 0; i < messages.size(); ++i) {
    for (std::size_t j = 0; j < messages[i].parts.size(); ++j) {
      const Part& part = messages[i].parts[j];
      const std::string_view url = part.value.text();
      const bool has_url = part.kind != Part::Kind::text && part.kind != Part::Kind::audio_data;
      if (!has_url || url.starts_with("data:")) continue;
      if (web_url.found_in(url) && allows_url(hosts, url)) continue;
      return invalid_field(
          fmt::format("messages[{}].content[{}].{}_url.url", i, j, name_of(part.kind)),
          "must be a data: URL, or on a host in your profile's "
          "images.allowed_hosts; download it and send it in base64");
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> allowed_models(const Settings& settings, const Profile& profile) {
  std::vector<std::string> names;
  for (const auto& [name, model] : settings.models) {
    if (!profile.models || contains(*profile.models, name)) names.push_back(name);
  }
  return names;
}

std::string model_named(const Settings& settings, const Profile& profile, std::string name) {
  const std::string untagged(without_suffix(name, ":latest"));
  if (untagged == name) return name;
  const std::vector<std::string> allowed = allowed_models(settings, profile);
  if (!contains(allowed, name) && contains(allowed, untagged)) name = untagged;
  return name;
}

std::optional<Error> check_route(const Profile& profile, Route route) {
  if (profile.routes.contains(route)) return std::nullopt;
  return Error{
      ErrorCode::route_denied,
      fmt::format(
          "Your profile does not allow this route. The operator must add {} to its `routes`.",
          route_names.of(route))};
}

std::optional<Error> check_model(const Settings& settings, const Profile& profile,
                                 const std::string& name) {
  const std::vector<std::string> allowed = allowed_models(settings, profile);
  if (contains(allowed, name)) return std::nullopt;
  // Another user's model gets the same error as none, so that its name stays private.
  return Error{ErrorCode::model_not_found,
               fmt::format("model: {} is unknown or not yours; {}", in_quotes(name),
                           suggest(utf8_head(name, max_compared_name_bytes), allowed)),
               "model"};
}

std::optional<Error> check_access(const Settings& settings, const Profile& profile,
                                  const Request& request) {
  if (auto error = check_model(settings, profile, request.model)) return error;
  if (request.top_logprobs && !profile.output.filters.empty()) {
    return invalid_field("logprobs",
                         "would spell out what your profile's output filters hide; leave it out");
  }
  if (request.echoes && (!profile.output.filters.empty() || profile.output.judge)) {
    return invalid_field("echo",
                         "would pass your profile's output filters and judge; leave it out");
  }
  return check_media(profile.image_hosts, request.messages);
}

Priority priority_of(const Profile& profile, const RequestFields& request) {
  const Priority wanted = request.priority.value_or(profile.priority);
  return is_more_urgent(wanted, profile.priority) ? profile.priority : wanted;
}

bool task_matters(const Settings& settings, const Profile& profile, const Prompt& prompt) {
  return settings.models.at(prompt.model).is_router() ||
         (leaves_thinking_to_task(profile, prompt.thinking) &&
          why_never_thinks(profile, prompt).empty());
}

Plan make_plan(const Settings& settings, const Profile& profile, const Prompt& prompt,
               const Intent& intent) {
  const TaskType task = intent.task;
  const std::vector<std::string> allowed = allowed_models(settings, profile);
  const ModelSettings& model = routed(settings, allowed, prompt.model, task);
  Plan plan{.models = choose_models(settings, allowed, model, prompt),
            .answer_limit = profile.limits.answer_tokens,
            .is_autocomplete = prompt.is_autocomplete(),
            .priority = priority_of(profile, prompt),
            .dropped_fields = dropped_fields(settings, model, prompt)};
  if (prompt.answer_limit) {
    plan.answer_limit = std::min(*prompt.answer_limit, plan.answer_limit.value_or(max_token_count));
  }
  plan.expected_tokens =
      std::min(typical_answer_tokens, plan.answer_limit.value_or(max_token_count));
  if (const std::string_view reason = why_never_thinks(profile, prompt); !reason.empty()) {
    plan.thinking_reason = reason;
  } else if (leaves_thinking_to_task(profile, prompt.thinking) &&
             !thinks_by_task(intent, *prompt.client)) {
    plan.thinking_reason = fmt::format("off for the task type {}", task_names.of(task));
  } else {
    plan.thinks = true;
  }
  return plan;
}

void plan_thinking(const ThinkingSettings& profile, const ThinkingWish& wish, FirstGrant grant,
                   Plan& plan) {
  plan.opens_thought = profile.mode == ThinkingMode::always;
  plan.shows_thought = profile.show && !wish.hidden;
  plan.breaks_loops = profile.break_loops;
  const bool is_brief = wish.effort && wish.effort <= Effort::low;
  plan.ceiling =
      std::min(is_brief ? grant.tokens : profile.max, wish.ceiling.value_or(profile.max));
  if (wish.effort) plan.effort = std::min(*wish.effort, highest_effort_within(plan.ceiling));
  plan.first_grant = std::min(grant.tokens, plan.ceiling);
  plan.concludes_when_busy = profile.concludes_when_busy;
  plan.expected_tokens += std::min(grant.typical, plan.ceiling);
  plan.thinking_reason = std::move(grant.reason);
  if (plan.ceiling < profile.max) {
    plan.ceiling_reason = CeilingReason::client;
    plan.thinking_reason += "; the client lowered the ceiling";
  }
}

}  // namespace tazuna
