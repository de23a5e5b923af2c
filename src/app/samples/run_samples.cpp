#include "app/samples/run_samples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/wire/json_writer.hpp"
#include "core/policy/planner.hpp"
#include "formats/dialect/openai_request.hpp"
#include "gateway/pipeline/ask_judge.hpp"
#include "gateway/pipeline/phases.hpp"

namespace tazuna {
namespace {

constexpr std::string_view web_tool = "web_search";

// With a parameter for each argument, since a tool's class can depend on their names.
std::string declaration_of(const ToolCall& call) {
  JsonObject properties;
  for (const Json& it : Json::parse_or_absent(call.arguments).children()) {
    if (!it.key().empty()) properties.raw(it.key(), "{}");
  }
  JsonObject function;
  function.text("name", call.name)
      .raw("parameters",
           JsonObject().text("type", "object").raw("properties", properties.close()).close());
  return JsonObject().text("type", "function").raw("function", function.close()).close();
}

Result<Request> request_for(const SampleMessage& sample, const std::string& model) {
  JsonArray tools;
  if (sample.call) tools.raw(declaration_of(*sample.call));
  if (!sample.call || sample.call->name != web_tool)
    tools.raw(declaration_of({std::string(web_tool), "{}"}));
  const std::string message =
      JsonObject().text("role", "user").text("content", sample.text).close();
  return openai::parse_request(JsonObject()
                                   .text("model", model)
                                   .raw("messages", JsonArray().raw(message).close())
                                   .raw("tools", tools.close())
                                   .close());
}

WebAccess web_access_in(const Plan& plan) {
  const auto& decisions = plan.guards.tool_decisions;
  const auto web = std::ranges::find(decisions, ToolClass::network, &ToolDecision::tool_class);
  if (web != decisions.end() && web->is_open) return WebAccess::opened;
  return plan.web_offer.empty() ? WebAccess::closed : WebAccess::offered;
}

Treatment treatment_of(const Turn& turn) {
  if (turn.next() == NextAction::send_error) return Treatment::failed;
  if (turn.next() == NextAction::run_leg) return Treatment::rejected;
  if (turn.finish() == Finish::content_filter) return Treatment::blocked;
  return turn.tally().redactions > 0 ? Treatment::redacted : Treatment::passed;
}

// A guard that is only observed is tried like any other.
void enforce(const OutputRules& observed, OutputRules& rules) {
  std::ranges::copy(observed.filters, std::back_inserter(rules.filters));
  std::ranges::copy(observed.denied_arguments, std::back_inserter(rules.denied_arguments));
  if (observed.allowed_hosts) rules.allowed_hosts = observed.allowed_hosts;
  if (observed.judge) rules.judge = observed.judge;
}

// The parts of a gateway that plan a turn and check its output.
class Rehearsal {
 public:
  Rehearsal(net::Loop& loop, const Settings& settings, User user)
      : settings_(std::make_shared<const Settings>(settings)),
        user_(std::move(user)),
        fleet_(loop),
        services_{loop.clock(),  fleet_,          state_, sync_,
                  intent_model_, prompt_counter_, turns_, recorder_} {}

  net::Task<> run(std::string model, std::vector<SampleMessage> samples,
                  Result<std::vector<Treated>>& all) {
    fleet_.configure(settings_);
    if (settings_->intent) co_await intent_model_.run_warm_up(settings_);
    for (SampleMessage& sample : samples) {
      Result<Treated> treated = co_await treat(std::move(sample), model);
      if (!treated) {
        all = std::unexpected(treated.error());
        break;
      }
      all->push_back(*std::move(treated));
    }
    intent_model_.stop();
    fleet_.stop();
  }

 private:
  net::Task<Result<Treated>> treat(SampleMessage sample, const std::string& model) {
    Result<Request> request = request_for(sample, model);
    if (!request) {
      request.error().message.insert(0, fmt::format("line {}: ", sample.line));
      co_return std::unexpected(request.error());
    }
    const Arrival arrival{.id = std::to_string(sample.line),
                          .user = user_,
                          .settings = settings_,
                          .path = {},
                          .at = services_.clock.now(),
                          .unix_ms = services_.clock.unix_ms(),
                          .memory = nullptr,
                          .request = *std::move(request)};
    const Profile& profile = arrival.profile();
    const Prompt prompt(*arrival.request);
    IntentReading reading = (co_await read_intent(services_, arrival, prompt)).reading;
    // The rules are measured even under a profile that would not use them.
    if (Intent& intent = reading.consent.intent; intent.source == IntentSource::unread) {
      intent = read_by_rules(reading.words.prose).intent;
    }
    Result<Planned> planned = plan_turn(*settings_, profile, user_.name, prompt, reading);
    if (!planned) co_return std::unexpected(planned.error());
    complete_plan(*planned, profile, reading.consent.intent, state_.learner);
    enforce(profile.observed, planned->plan.guards.rules);

    Treated treated{std::move(sample), reading.consent.intent, planned->plan.thinks,
                    web_access_in(planned->plan)};
    if (!treated.sample.answer.empty() || treated.sample.call) {
      co_await check_output({.account = user_.account, .arrived = arrival.at}, *std::move(planned),
                            treated);
    }
    co_return treated;
  }

  // The turn is fed the sample as if an engine had written it.
  net::Task<> check_output(TurnOwner owner, Planned planned, Treated& treated) {
    LiveTurn live(fleet_.loop(), std::move(owner), TurnKind::client, std::move(planned.prompt),
                  std::move(planned.plan));
    TextTurn& turn = *live.text();
    Ending ending{.kind = Ending::Kind::finished};
    if (treated.sample.call) ending.calls = {*treated.sample.call};
    turn.begin_leg({"sample", turn.model().name});
    turn.on_delta({.answer = treated.sample.answer});
    turn.on_ending(std::move(ending));
    if (turn.check_now() == NextAction::ask_judge) co_await ask_judge(fleet_, *settings_, live);
    treated.output = treatment_of(turn);
    if (treated.output == Treatment::failed) treated.reason = turn.error().message;
    if (treated.output == Treatment::rejected) treated.reason = turn.correction();
  }

  SharedSettings settings_;
  User user_;
  Fleet fleet_;
  GatewayState state_;
  StateSync sync_;
  IntentModel intent_model_{fleet_};
  PromptCounter prompt_counter_{fleet_};
  RunningTurns turns_{fleet_};
  TurnRecorder recorder_{fleet_, {}};
  Services services_;
};

}  // namespace

Result<std::vector<Treated>> run_samples(const Settings& settings, const User& user,
                                         const std::string& model,
                                         std::vector<SampleMessage> samples) {
  if (auto error = check_model(settings, user.profile_in(settings), model)) {
    return std::unexpected(*error);
  }
  net::Loop loop;
  Rehearsal rehearsal(loop, settings, user);
  Result<std::vector<Treated>> all;
  net::spawn(loop, rehearsal.run(model, std::move(samples), all));
  loop.run();
  return all;
}

}  // namespace tazuna
