#include "gateway/pipeline/serve_turn.hpp"

#include <exception>
#include <utility>

#include "gateway/fleet/count_prompt.hpp"
#include "gateway/pipeline/internal_error.hpp"
#include "gateway/pipeline/ledger_row.hpp"
#include "gateway/pipeline/phases.hpp"

namespace tazuna {
namespace {

// Returns a refusal that has not been sent yet.
net::Task<std::optional<Error>> run_phases(const Services& services, const Arrival& arrival,
                                           ReplySink& sink, Outcome& outcome) {
  if (!arrival.request) co_return arrival.refusal;

  const Admission admission = co_await admit(services, arrival);
  sink.on_admission(admission);
  if (admission.refusal) co_return admission.refusal;

  Prompt prompt(*arrival.request);
  Session session(services.state.sessions, arrival.user.name, arrival.profile(), arrival.session);
  FoundIntent found;
  if (prompt.route == Route::chat && !arrival.cancel.is_cancelled()) {
    session.add_history(prompt, services.clock.unix_ms());
    found = co_await read_intent(services, arrival, prompt);
    outcome.intent = found.reading.consent.intent;
    outcome.intent_call = found.model_call;
  }
  if (admission.may_resume_from_store && !arrival.cancel.is_cancelled()) {
    co_await services.sync.fetch_transcript(
        SavedTranscripts::key_of({arrival.user.name, session.state()}, prompt));
  }
  if (arrival.cancel.is_cancelled()) co_return arrival.cancel.error();

  Result<Planned> planned = plan(services, arrival, std::move(prompt), found.reading);
  if (!planned) {
    refund(services, arrival, admission);
    co_return planned.error();
  }
  outcome.decisions = std::move(planned->decisions);
  sink.on_plan(planned->plan);
  if (planned->prompt.only_counts) {
    const ModelSettings& model = arrival.settings->models.at(planned->plan.models[0].name);
    const Tokens count =
        co_await count_prompt(services.fleet, model, planned->prompt, planned->plan.thinks);
    outcome.was_delivered = co_await sink.send_count(count);
    co_return std::nullopt;
  }

  const Recalled recalled =
      recall(services, arrival, session, std::move(planned->prompt), planned->plan);
  outcome.live = recalled.live;

  // The legs run beside the reply, so that a slow reader never holds a slot.
  services.turns.start(recalled.live, arrival.settings);
  const bool has_client = co_await sink.relay(*recalled.live);
  if (!has_client) arrival.cancel.cancel();

  // Before the reply's end, so that the client's next request finds what this one left.
  co_await commit(services, arrival, session, {admission, found.reading, *planned, recalled},
                  has_client);
  if (has_client) outcome.was_delivered = co_await sink.finish(*recalled.live);
  co_return std::nullopt;
}

}  // namespace

net::Task<> serve_turn(const Services& services, const Arrival& arrival, ReplySink& sink) {
  Outcome outcome;
  try {
    outcome.error = co_await run_phases(services, arrival, sink, outcome);
  } catch (const std::exception& cause) {
    outcome.error = report_internal_error(cause);
    arrival.cancel.cancel();
  }
  if (outcome.error) co_await sink.refuse(*outcome.error);

  const LedgerRow row = ledger_row(arrival, std::move(outcome), services.clock.now());
  for (const TurnObserver& observe : services.observers) observe(row, *arrival.settings);
}

}  // namespace tazuna
