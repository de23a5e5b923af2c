#include "gateway/pipeline/phases.hpp"

#include <algorithm>
#include <utility>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"
#include "core/policy/planner.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

TurnOwner owner_of(const Services& services, const Arrival& arrival) {
  const Profile& profile = arrival.profile();
  const std::string& user = arrival.user.name;
  return {.id = arrival.id,
          .user = user,
          .max_concurrent = profile.limits.concurrent,
          .cache_salt = profile.shares_cache ? "" : hex(sha256(services.state.salt_secret + user)),
          .trace_headers = arrival.trace_headers,
          .arrived = arrival.at,
          .cancel = arrival.cancel};
}

void log_opened_network(const Arrival& arrival, const Guards& guards) {
  const auto network =
      std::ranges::find(guards.tool_decisions, ToolClass::network, &ToolDecision::tool_class);
  if (network == guards.tool_decisions.end() || !network->is_open) return;
  LogLine("network tools were granted")
      .with("id", arrival.id)
      .with("user", arrival.user.name)
      .with("reason", network->reason)
      .info();
}

void charge(const Services& services, const Arrival& arrival, const Admission& admission,
            const Turn& turn, const Tally& tally) {
  if (turn.next() == NextAction::send_error && !turn.has_begun()) {
    refund(services, arrival, admission);
  } else if (turn.has_had_leg()) {
    services.state.quotas.charge(arrival.user.name, tally.served_tokens(),
                                 services.clock.unix_ms());
  }
}

void remember_answer(const Services& services, const Arrival& arrival, Session& session,
                     const IntentReading& reading, const LiveTurn& live) {
  const std::int64_t now = services.clock.unix_ms();
  Transcript as_echoed = live.text()->transcript();
  as_echoed.answer = live.prompt.prefill + live.text()->shown_answer();
  session.remember(live.prompt, arrival.id, as_echoed, now);
  if (as_echoed.calls.empty()) return;
  services.state.consents.keep_for_loop({arrival.user.name, reading.words.prose}, arrival.id,
                                        reading.consent, now);
}

void learn(const Services& services, const Arrival& arrival, const Planned& planned,
           const Turn& turn, const Tally& tally) {
  if (!arrival.profile().thinking.learn || !turn.plan().thinks || !turn.has_begun()) return;
  HistogramKey key = planned.histogram;
  key.upstream = arrival.settings->models.at(turn.model().name).upstream;
  services.state.observe({std::move(key), planned.learned_grant, tally.thinking_tokens,
                          !is_closed_by_gateway(tally.thought_end)});
}

}  // namespace

net::Task<Admission> admit(const Services& services, const Arrival& arrival) {
  const Settings& settings = *arrival.settings;
  if (auto refusal = check_access(settings, arrival.profile(), *arrival.request)) {
    // Until the engine has been reached, its models are unknown.
    if (settings.models.empty()) refusal = services.fleet.outage(settings).value_or(*refusal);
    co_return Admission{std::move(refusal)};
  }
  const std::string& user = arrival.user.name;
  const Limits& limits = arrival.profile().limits;
  const bool may_resume = co_await services.sync.catch_up(user, arrival.id, limits);
  const std::int64_t now = services.clock.unix_ms();
  Quotas& quotas = services.state.quotas;
  auto refusal = quotas.admit(user, limits, now);
  if (refusal) services.sync.refund(user, arrival.id);
  co_return Admission{std::move(refusal), now, quotas.requests(user, limits, now),
                      quotas.tokens(user, limits, now), may_resume};
}

void refund(const Services& services, const Arrival& arrival, const Admission& admission) {
  services.state.quotas.refund(arrival.user.name, admission.unix_ms);
  services.sync.refund(arrival.user.name, arrival.id);
}

net::Task<FoundIntent> read_intent(const Services& services, const Arrival& arrival,
                                   const Prompt& prompt) {
  IntentReading reading = IntentReading::of(*arrival.settings, prompt);
  Consents& consents = services.state.consents;
  const Consents::Words words{arrival.user.name, reading.words.prose};
  const bool is_later_round = reading.words.is_later_round;
  const std::int64_t now = services.clock.unix_ms();

  if (const auto earlier = is_later_round ? consents.of_loop(words, prompt, now) : std::nullopt) {
    reading.go_on_from(*earlier);
    co_return FoundIntent{std::move(reading)};
  }
  if (!reading.apply_rules(*arrival.settings, arrival.profile(), prompt)) {
    co_return FoundIntent{std::move(reading)};
  }
  // Having no verdict lasts for a tool loop, but not for the same words typed again.
  const auto known = consents.verdict(words, now);
  if (known && (known->source == IntentSource::model || is_later_round)) {
    reading.take_verdict(*known);
    co_return FoundIntent{std::move(reading)};
  }
  const TurnOwner owner = owner_of(services, arrival);
  auto [verdict, record] = co_await services.intent_model.ask(
      arrival.settings, reading.words.prose, owner, priority_of(arrival.profile(), prompt));
  consents.keep_verdict(words, verdict, services.clock.unix_ms());
  reading.take_verdict(verdict);
  co_return FoundIntent{std::move(reading), std::move(record)};
}

Result<Planned> plan(const Services& services, const Arrival& arrival, Prompt prompt,
                     const IntentReading& reading) {
  auto planned = plan_turn(*arrival.settings, arrival.profile(), arrival.user.name,
                           std::move(prompt), reading, services.state.learner);
  if (planned) log_opened_network(arrival, planned->plan.guards);
  return planned;
}

Recalled recall(const Services& services, const Arrival& arrival, Session& session, Prompt prompt,
                const Plan& plan) {
  Fleet& fleet = services.fleet;
  GatewayState& state = services.state;
  const SavedTranscripts::Sender sender{arrival.user.name, session.state()};
  const std::int64_t now = services.clock.unix_ms();
  if (plan.thinks) {
    const ModelSettings& model = arrival.settings->models.at(plan.models[0].name);
    session.add_thoughts(prompt, fleet.context_of(model), now);
  }
  auto live = std::make_shared<LiveTurn>(fleet.loop(), owner_of(services, arrival),
                                         TurnKind::client, std::move(prompt), plan);
  if (TextTurn* text = live->text()) {
    if (const auto saved = state.transcripts.claim(sender, live->prompt, now)) text->resume(*saved);
  }
  if (fleet.size() == 1) return {std::move(live), std::nullopt};
  CacheKey prefix = Prefixes::key_of(arrival.user.name, arrival.session.id, live->prompt);
  if (const auto name = state.prefixes.holder(prefix, live->prompt, now)) {
    live->cached_on = &fleet[fleet.id_of(*name)];
  }
  return {std::move(live), std::move(prefix)};
}

net::Task<> commit(const Services& services, const Arrival& arrival, Session& session,
                   Findings findings, bool has_client) {
  const auto& [live, prefix] = findings.recalled;
  const Turn& turn = *live->turn;
  const Tally tally = turn.tally();
  const std::int64_t now = services.clock.unix_ms();
  charge(services, arrival, findings.admission, turn, tally);
  if (prefix && turn.has_begun() && live->cached_on) {
    services.state.prefixes.note(*prefix, live->cached_on->settings().name, now);
  }

  const bool is_answered = has_client && turn.next() == NextAction::send_answer &&
                           turn.finish() != Finish::content_filter;
  if (is_answered && live->prompt.route == Route::chat) {
    remember_answer(services, arrival, session, findings.reading, *live);
  }
  // Of the tries of one request, only the first and the one that is answered say something new.
  if (is_answered || tally.resumed_tokens == 0)
    learn(services, arrival, findings.planned, turn, tally);

  std::optional<StateSync::Saved> saved;
  if (auto transcript = live->text() ? live->text()->worth_saving() : std::nullopt) {
    saved = {SavedTranscripts::key_of({arrival.user.name, session.state()}, live->prompt),
             *std::move(transcript)};
    services.state.transcripts.keep(saved->key, saved->transcript, now);
  }
  co_await services.sync.publish(std::move(saved));
}

}  // namespace tazuna
