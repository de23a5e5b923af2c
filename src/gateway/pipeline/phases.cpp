#include "gateway/pipeline/phases.hpp"

#include <algorithm>
#include <utility>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"
#include "core/policy/planner.hpp"
#include "core/session/stored_responses.hpp"
#include "formats/dialect/responses.hpp"
#include "io/net/off_loop.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

TurnOwner owner_of(const Services& services, const Arrival& arrival) {
  const Profile& profile = arrival.profile();
  const std::string& account = arrival.user.account;
  return {
      .id = arrival.id,
      .account = account,
      .key = arrival.key,
      .limits = profile.limits,
      .cache_salt = profile.shares_cache ? "" : hex(sha256(services.state.salt_secret + account)),
      .trace_headers = arrival.trace().headers(),
      .arrived = arrival.at,
      .cancel = arrival.cancel,
      .path = arrival.path};
}

void log_opened_network(const Arrival& arrival, const Guards& guards) {
  const auto network =
      std::ranges::find(guards.tool_decisions, ToolClass::network, &ToolDecision::tool_class);
  if (network == guards.tool_decisions.end() || !network->is_open) return;
  LogLine("network tools were granted")
      .with("id", arrival.id)
      .with("user", arrival.user.name)
      .with("end_user", arrival.user.end_user())
      .with("reason", network->reason)
      .info();
}

OffLoop off_loop_for(const Services& services, const Arrival& arrival) {
  return {services.fleet.loop(), arrival.user.account, arrival.request->turns_in_reply};
}

bool accepts_offer(const Services& services, const Arrival& arrival, const IntentReading& reading,
                   std::int64_t now_unix_ms) {
  const OwnWords& words = reading.words;
  return arrival.profile().tools.offers_web && words.answer_before != nullptr &&
         is_short_yes(words.prose) &&
         was_offer(services.state.sessions, arrival.user.account, words.answer_before->text(),
                   now_unix_ms);
}

// A turn's id is random. This is it as a number from 0 up to 1.
double draw_of(const std::string& turn_id) {
  constexpr std::size_t steps = 1000;
  return static_cast<double>(std::hash<std::string>()(turn_id) % steps) / steps;
}

net::Task<CacheKey> transcript_key(const Services& services, const Arrival& arrival,
                                   const Session& session) {
  const OffLoop off_loop = off_loop_for(services, arrival);
  co_return co_await off_loop.run_if_large(arrival.request->body_bytes(), [&] {
    return SavedTranscripts::key_of({arrival.user.account, session.state()}, *arrival.request);
  });
}

net::Task<> remember_answer(const Services& services, const Arrival& arrival, Session& session,
                            const IntentReading& reading, const LiveTurn& live) {
  const std::int64_t now = services.clock.unix_ms();
  const std::size_t bytes =
      live.prompt.bytes() + live.turn->output_bytes() + session.history_bytes(now);
  const OffLoop off_loop = off_loop_for(services, arrival);
  // The turn is over, so nothing changes it meanwhile.
  co_await off_loop.run_if_huge(bytes, [&] {
    Transcript as_echoed = live.text()->transcript();
    as_echoed.answer = live.prompt.prefill + live.text()->shown_answer() + live.text()->web_offer();
    if (!live.text()->web_offer().empty()) {
      keep_offer(services.state.sessions, arrival.user.account, as_echoed.answer, now);
    }
    session.remember(live.prompt, arrival.id, as_echoed, now);
    if (live.prompt.store == true) {
      const ReplyHead head{*arrival.request, arrival.id, arrival.unix_ms / 1000,
                           live.turn->model().name};
      std::string reply =
          responses::writer(head)->whole({.answer = as_echoed.answer, .calls = as_echoed.calls},
                                         live.turn->finish(), live.turn->tally());
      StoredResponses(services.state.sessions, arrival.user.account, now)
          .keep(live.prompt, arrival.id, as_echoed, std::move(reply),
                arrival.profile().session.expire_after);
    }
    if (as_echoed.calls.empty()) return;
    keep_for_loop(services.state.sessions, {arrival.user.account, reading.words.prose}, arrival.id,
                  reading.consent, now);
  });
}

void learn(const Services& services, const Arrival& arrival, const Recalled& recalled,
           const Tally& tally) {
  const Turn& turn = *recalled.live->turn;
  if (!arrival.profile().thinking.learn || !turn.plan().thinks || !turn.has_begun()) return;
  HistogramKey key = recalled.histogram;
  key.upstream = arrival.settings->models.at(turn.model().name).upstream;
  services.state.observe({std::move(key), recalled.learned_grant, tally.thinking_tokens,
                          !is_closed_by_gateway(tally.thought_end)});
}

}  // namespace

net::Task<Admission> admit(const Services& services, const Arrival& arrival,
                           const Session& session) {
  const Settings& settings = *arrival.settings;
  const OffLoop off_loop = off_loop_for(services, arrival);
  auto refusal = co_await off_loop.run_if_huge(arrival.request->body_bytes(), [&] {
    return check_access(settings, arrival.profile(), *arrival.request);
  });
  if (refusal) {
    // Until the engine has been reached, its models are unknown.
    if (settings.models.empty()) refusal = services.fleet.outage(settings).value_or(*refusal);
    co_return Admission{std::move(refusal)};
  }
  const std::string& user = arrival.user.account;
  const Limits& limits = arrival.profile().limits;
  const auto caught_up = co_await services.sync.catch_up(
      user, arrival.id, limits,
      session.keeps_history() || StoredResponses::are_named_by(*arrival.request));
  const std::int64_t now = services.clock.unix_ms();
  Quotas& quotas = services.state.quotas;
  refusal = quotas.admit(user, limits, now);
  if (refusal) services.sync.refund(user, arrival.id);
  co_return Admission{std::move(refusal), now, quotas.requests(user, limits, now),
                      quotas.tokens(user, limits, now), caught_up};
}

net::Task<Result<Prompt>> make_prompt(const Services& services, const Arrival& arrival,
                                      Session& session) {
  const std::int64_t now = services.clock.unix_ms();
  const OffLoop off_loop = off_loop_for(services, arrival);
  const bool names_responses = StoredResponses::are_named_by(*arrival.request);
  const std::size_t added_bytes = names_responses ? max_history_bytes : session.history_bytes(now);
  co_return co_await off_loop.run_if_huge(
      arrival.request->body_bytes() + added_bytes, [&]() -> Result<Prompt> {
        Prompt prompt(*arrival.request);
        const StoredResponses stored(services.state.sessions, arrival.user.account, now);
        if (auto error = names_responses ? stored.add_to(prompt) : std::nullopt) {
          return std::unexpected(*std::move(error));
        }
        if (prompt.route == Route::chat && prompt.previous_response.empty())
          session.add_history(prompt, now);
        return prompt;
      });
}

net::Task<FoundIntent> read_intent(const Services& services, const Arrival& arrival,
                                   const Prompt& prompt) {
  const std::int64_t now = services.clock.unix_ms();
  const OffLoop off_loop = off_loop_for(services, arrival);
  IntentReading reading;
  const bool needs_model = co_await off_loop.run_if_large(prompt.bytes(), [&] {
    reading = IntentReading::of(*arrival.settings, prompt);
    const UsersWords words{arrival.user.account, reading.words.prose};
    const auto earlier = reading.words.is_later_round
                             ? consent_of_loop(services.state.sessions, words, prompt, now)
                             : std::nullopt;
    if (earlier) {
      reading.go_on_from(*earlier);
    } else if (accepts_offer(services, arrival, reading, now)) {
      reading.accept_offer();
    } else {
      return reading.apply_rules(*arrival.settings, arrival.profile(), prompt);
    }
    return false;
  });
  if (!needs_model) co_return FoundIntent{std::move(reading)};

  // Having no verdict lasts for a tool loop, but not for the same words typed again.
  Verdicts& verdicts = services.state.verdicts;
  const UsersWords words{arrival.user.account, reading.words.prose};
  const auto known = verdicts.find(words, now);
  if (known && (known->source == IntentSource::model || reading.words.is_later_round)) {
    reading.take_verdict(*arrival.settings, *known);
    co_return FoundIntent{std::move(reading)};
  }
  const TurnOwner owner = owner_of(services, arrival);
  auto [verdict, record] = co_await services.intent_model.ask(
      arrival.settings, reading.words.prose, owner, priority_of(arrival.profile(), prompt));
  verdicts.keep(words, verdict, services.clock.unix_ms());
  reading.take_verdict(*arrival.settings, verdict);
  co_return FoundIntent{std::move(reading), std::move(record)};
}

net::Task<Result<Planned>> plan(const Services& services, const Arrival& arrival, Prompt prompt,
                                const IntentReading& reading) {
  const OffLoop off_loop = off_loop_for(services, arrival);
  auto planned = co_await off_loop.run_if_large(prompt.bytes(), [&] {
    return plan_turn(*arrival.settings, arrival.profile(), arrival.user.account, std::move(prompt),
                     reading);
  });
  if (!planned) co_return planned;
  if (arrival.job) planned->plan.is_autocomplete = false;  // Nobody is typing.
  const Intent& intent = reading.consent.intent;
  complete_plan(*planned, arrival.profile(), intent, services.state.learner);
  log_opened_network(arrival, planned->plan.guards);
  if (may_exit_early(*planned, arrival.profile())) {
    const ModelSettings& model = arrival.settings->models.at(planned->plan.models[0].name);
    plan_early_exit(*planned, arrival.profile(), intent.task, services.fleet.weights_of(model),
                    services.state.calibration, draw_of(arrival.id));
  }
  co_return planned;
}

net::Task<Result<Counted>> count(const Services& services, const Arrival& arrival,
                                 const Planned& planned) {
  const TurnOwner owner = owner_of(services, arrival);
  const ModelSettings& model = arrival.settings->models.at(planned.plan.models[0].name);
  co_return co_await services.prompt_counter.count(owner, model, planned.prompt,
                                                   planned.plan.thinks);
}

net::Task<Recalled> recall(const Services& services, const Arrival& arrival, Session& session,
                           const Admission& admission, Planned planned) {
  Fleet& fleet = services.fleet;
  GatewayState& state = services.state;
  const std::int64_t now = services.clock.unix_ms();
  if (planned.plan.thinks) {
    const auto context = fleet.context_of(arrival.settings->models.at(planned.plan.models[0].name));
    const OffLoop off_loop = off_loop_for(services, arrival);
    co_await off_loop.run_if_huge(planned.prompt.bytes(),
                                  [&] { session.add_thoughts(planned.prompt, context, now); });
  }
  std::optional<SavedTranscript> saved;
  if (arrival.job) {
    saved = arrival.job->saved;
  } else if (admission.caught_up.may_have_transcript ||
             state.transcripts.holds_any_of(arrival.user.account)) {
    const CacheKey key = co_await transcript_key(services, arrival, session);
    if (admission.caught_up.may_have_transcript) co_await services.sync.fetch_transcript(key);
    if (!arrival.cancel.is_cancelled()) saved = state.transcripts.claim(key, now);
  }

  Recalled recalled{
      std::make_shared<LiveTurn>(fleet.loop(), owner_of(services, arrival), TurnKind::client,
                                 std::move(planned.prompt), std::move(planned.plan)),
      std::nullopt, std::move(planned.histogram), planned.learned_grant, std::move(planned.audits)};
  LiveTurn& live = *recalled.live;
  if (saved && live.text()) live.text()->resume(*saved, !arrival.job);
  if (fleet.size() == 1) co_return recalled;

  recalled.prefix = Prefixes::key_of(arrival.user.account, arrival.session.id, live.prompt);
  if (const auto name = state.prefixes.holder(*recalled.prefix, live.prompt, now)) {
    live.cached_on = &fleet[fleet.id_of(*name)];
  }
  co_return recalled;
}

net::Task<bool> commit(const Services& services, const Arrival& arrival, Session& session,
                       const IntentReading& reading, const Recalled& recalled, bool has_client) {
  const LiveTurn& live = *recalled.live;
  const Turn& turn = *live.turn;
  const Tally tally = turn.tally();
  const std::int64_t now = services.clock.unix_ms();
  if (recalled.prefix && turn.has_begun() && live.cached_on) {
    services.state.prefixes.note(*recalled.prefix, live.cached_on->settings().name, now);
  }

  const bool is_answered = has_client && turn.next() == NextAction::send_answer &&
                           turn.finish() != Finish::content_filter;
  // Of the tries of one request, only the first and the one that is answered say something new.
  if (is_answered || tally.resumed_tokens == 0) learn(services, arrival, recalled, tally);
  if (is_answered && tally.early_exit) services.state.add({recalled.audits, *tally.early_exit});
  const bool is_unstored_batch_line =
      arrival.job && arrival.job->is_batch_line && live.prompt.store != true;
  const bool is_remembered =
      is_answered && live.prompt.route == Route::chat && !is_unstored_batch_line;
  if (is_remembered) co_await remember_answer(services, arrival, session, reading, live);

  std::optional<StateSync::Saved> saved;
  if (auto transcript = live.text() && !arrival.job ? live.text()->worth_saving() : std::nullopt) {
    saved = {co_await transcript_key(services, arrival, session), *std::move(transcript)};
    services.state.transcripts.keep(saved->key, saved->transcript, now);
  }
  co_return co_await services.sync.publish(
      std::move(saved), is_remembered && (session.keeps_history() || live.prompt.store == true));
}

}  // namespace tazuna
