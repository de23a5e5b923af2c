#include <fmt/core.h>

#include "app/cli/config_file.hpp"
#include "app/cli/known_users.hpp"
#include "app/cli/operate.hpp"
#include "base/wire/json_writer.hpp"
#include "base/wire/report.hpp"
#include "core/policy/planner.hpp"
#include "core/turn/planning.hpp"
#include "formats/clients/continue_dev.hpp"
#include "formats/clients/known_clients.hpp"
#include "formats/dialect/dialect.hpp"
#include "io/net/exchange.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_shown_value_bytes = 60;

std::expected<std::string, std::string> body_of(const Question& question,
                                                const std::vector<std::string>& models) {
  if (!question.body.empty()) {
    auto body = read_input(question.body, net::max_body_bytes);
    if (body) return body;
    return std::unexpected(
        fmt::format("--request: cannot read {} ({})", question.body, body.error()));
  }
  if (question.message.empty()) {
    return std::unexpected("give a message, or a request's JSON with --request FILE");
  }
  const std::string message =
      JsonObject().text("role", "user").text("content", as_utf8(question.message)).close();
  const bool picks_model = question.model.empty() && !models.empty();
  return JsonObject()
      .text("model", picks_model ? models[0] : as_utf8(question.model))
      .raw("messages", JsonArray().raw(message).close())
      .close();
}

Result<Decisions> decide(const Settings& settings, const KnownUser& known, const Dialect& dialect,
                         std::string body) {
  const Profile& profile = known.user.profile_in(settings);
  if (auto refusal = check_route(profile, dialect.route)) return std::unexpected(*refusal);
  auto request = dialect.parse(std::move(body));
  if (!request) return std::unexpected(request.error());
  if (auto mistake = continue_dev::check_set_up(*request)) return std::unexpected(*mistake);
  request->client = &client_of(*request, [](std::string_view) { return std::string_view(); });
  request->model = model_named(settings, profile, request->model);
  if (auto refusal = check_access(settings, profile, *request)) return std::unexpected(*refusal);

  const Prompt prompt(*request);
  IntentReading reading;
  bool would_ask_model = false;
  if (request->route == Route::chat) {
    reading = IntentReading::of(settings, prompt);
    would_ask_model = reading.apply_rules(settings, profile, prompt);
  }
  auto planned = plan_turn(settings, profile, known.user.name, prompt, reading);
  if (!planned) return std::unexpected(planned.error());
  complete_plan(*planned, profile, reading.consent.intent, known.learner);
  Decisions decisions = planned->decisions;
  if (would_ask_model) decisions[0].reason += "; a real turn would ask the intent model";
  return decisions;
}

// None, if the profile gives them all itself.
std::vector<GivenValue> values_to_trace(const Profile& profile, const std::string& name) {
  const auto is_own = [place = fmt::format("profiles.{}, ", name)](const GivenValue& it) {
    return it.place.starts_with(place);
  };
  return std::ranges::all_of(profile.given_values, is_own) ? std::vector<GivenValue>()
                                                           : profile.given_values;
}

}  // namespace

Printed explain_command(const Settings& settings, const Question& question, Format format) {
  if (settings.models.empty()) return std::unexpected(Complaint{"explain needs --config FILE"});
  const auto known = find_user(settings, question.user);
  if (!known) return std::unexpected(known.error());
  const Dialect* dialect = dialect_at(question.path);
  if (!dialect) return std::unexpected(Complaint{"--path: unknown; give one such as /v1/messages"});
  const Profile& profile = known->user.profile_in(settings);
  auto body = body_of(question, allowed_models(settings, profile));
  if (!body) return std::unexpected(Complaint{body.error()});

  using enum Report::Kind;
  Report report{{{"about", text}, {"choice", text}, {"reason", text}},
                {{"profile", known->user.profile, "the user's"}}};
  const auto decisions = decide(settings, *known, *dialect, *std::move(body));
  if (!decisions) {
    const Error& error = decisions.error();
    report.rows.push_back(
        {"request", fmt::format("refused with {}", http_status(error.code)), error.message});
  }
  for (const auto& [about, choice, reason] : decisions.value_or(Decisions())) {
    report.rows.push_back({about, choice, reason});
  }
  if (const auto& team = profile.limits.team) {
    report.rows.push_back({"team", team->name, fmt::format("users.{}.team", known->user.name)});
  }
  for (const auto& [key, value, place] : values_to_trace(profile, known->user.profile)) {
    report.rows.push_back(
        {"profile." + key, format.json ? value : excerpt(value, max_shown_value_bytes), place});
  }
  return format.json ? report.json() + '\n' : report.table({"about", "choice", "reason"});
}

}  // namespace tazuna
