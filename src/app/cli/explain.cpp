#include <fmt/core.h>

#include <filesystem>

#include "app/cli/config_file.hpp"
#include "app/cli/operate.hpp"
#include "base/util/nearest.hpp"
#include "base/wire/json_writer.hpp"
#include "core/policy/planner.hpp"
#include "core/turn/planning.hpp"
#include "formats/clients/continue_dev.hpp"
#include "formats/clients/known_clients.hpp"
#include "formats/dialect/dialect.hpp"
#include "io/net/clock.hpp"
#include "io/net/exchange.hpp"
#include "io/store/keys.hpp"
#include "io/store/learning.hpp"
#include "io/store/schema.hpp"

namespace tazuna {
namespace {

// What the gateway would know of users: the profile of each, and what it has learned.
struct Known {
  ByName<std::string> profiles;
  Learner learner;
};

Stored<Known> load_known(const Settings& settings) {
  Known known;
  for (const auto& [name, user] : settings.users) known.profiles[name] = user.profile;
  if (std::error_code error; !is_shared_store(settings.store) &&
                             !std::filesystem::exists(settings.store, error) && !error) {
    return known;
  }
  auto database = open_store(settings.store);
  if (!database) return std::unexpected(database.error());
  const auto keys = list_keys(*database);
  if (!keys) return std::unexpected(keys.error());
  for (const Key& key : *keys) {
    if (key.state(unix_ms_now()) == KeyState::active &&
        settings.profiles.contains(key.user.profile) && !settings.users.contains(key.user.name)) {
      known.profiles[key.user.name] = key.user.profile;
    }
  }
  const auto learned = learned_after(*database, 0);
  if (!learned) return std::unexpected(learned.error());
  learned->restore_in(known.learner);
  return known;
}

std::expected<std::string, std::string> body_of(const Question& question,
                                                const std::vector<std::string>& models) {
  if (!question.body.empty()) {
    auto body = read_file(question.body == "-" ? "/dev/stdin" : question.body, net::max_body_bytes);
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

Result<Decisions> decide(const Settings& settings, const Known& known, const std::string& user,
                         const Dialect& dialect, std::string body) {
  const Profile& profile = settings.profiles.at(known.profiles.at(user));
  if (auto refusal = check_route(profile, dialect.route)) return std::unexpected(*refusal);
  auto request = dialect.parse(std::move(body));
  if (!request) return std::unexpected(request.error());
  if (auto mistake = continue_dev::check_set_up(*request)) return std::unexpected(*mistake);
  request->client = &client_of(*request, [](std::string_view) { return std::string_view(); });
  if (auto refusal = check_access(settings, profile, *request)) return std::unexpected(*refusal);

  const Prompt prompt(*request);
  IntentReading reading;
  bool would_ask_model = false;
  if (request->route == Route::chat) {
    reading = IntentReading::of(settings, prompt);
    would_ask_model = reading.apply_rules(settings, profile, prompt);
  }
  auto planned = plan_turn(settings, profile, user, prompt, reading);
  if (!planned) return std::unexpected(planned.error());
  complete_plan(*planned, profile, reading.consent.intent, known.learner);
  Decisions decisions = planned->decisions;
  if (would_ask_model) decisions[0].reason += "; a real turn would ask the intent model";
  return decisions;
}

}  // namespace

Printed explain_command(const Settings& settings, const Question& question, Format format) {
  if (settings.models.empty()) return std::unexpected(Complaint{"explain needs --config FILE"});
  const auto known = load_known(settings);
  if (!known) {
    return std::unexpected(
        Complaint{fmt::format("cannot use the store {} ({}); run as the gateway's user",
                              store_name(settings.store), known.error()),
                  false});
  }
  const auto profile = known->profiles.find(question.user);
  if (profile == known->profiles.end()) {
    return std::unexpected(
        Complaint{fmt::format("unknown user {}; {}", in_quotes(question.user),
                              suggest(question.user, names_in(known->profiles)))});
  }
  const Dialect* dialect = dialect_at(question.path);
  if (!dialect) return std::unexpected(Complaint{"--path: unknown; give one such as /v1/messages"});
  auto body = body_of(question, allowed_models(settings, settings.profiles.at(profile->second)));
  if (!body) return std::unexpected(Complaint{body.error()});

  using enum Report::Kind;
  Report report{{{"about", text}, {"choice", text}, {"reason", text}},
                {{"profile", profile->second, "the user's"}}};
  const auto decisions = decide(settings, *known, question.user, *dialect, *std::move(body));
  if (!decisions) {
    const Error& error = decisions.error();
    report.rows.push_back(
        {"request", fmt::format("refused with {}", http_status(error.code)), error.message});
  }
  for (const auto& [about, choice, reason] : decisions.value_or(Decisions())) {
    report.rows.push_back({about, choice, reason});
  }
  return format.json ? report.json() + '\n' : report.table({"about", "choice", "reason"});
}

}  // namespace tazuna
