#include "gateway/pipeline/serve_turn.hpp"

#include <exception>
#include <utility>

#include "gateway/pipeline/internal_error.hpp"
#include "gateway/pipeline/ledger_row.hpp"
#include "gateway/pipeline/phases.hpp"
#include "gateway/pipeline/turn_account.hpp"

namespace tazuna {
namespace {

// Other gateways share the history, and the store did not answer in time.
void warn_of_history(HistoryWarning warning, ReplySink& sink, Outcome& outcome) {
  sink.on_history_warning(warning);
  outcome.decisions->push_back({"history", std::string(history_warning_names.of(warning)),
                                "the store did not answer in time"});
}

bool is_put_off(const Outcome& outcome) {
  if (outcome.error) return is_worth_waiting_out(*outcome.error);
  return outcome.live && outcome.live->turn->is_put_off();
}

net::Task<std::optional<Error>> answer_count(const Services& services, const Arrival& arrival,
                                             const Planned& planned, ReplySink& sink,
                                             Outcome& outcome) {
  Result<Counted> counted = co_await count(services, arrival, planned);
  if (!counted) co_return counted.error();
  outcome.was_delivered = co_await sink.send_count(*std::move(counted));
  co_return std::nullopt;
}

// Returns a refusal that has not been sent yet.
net::Task<std::optional<Error>> run_phases(const Services& services, const Arrival& arrival,
                                           ReplySink& sink, Outcome& outcome) {
  if (!arrival.request) co_return arrival.refusal;

  Session session(services.state.sessions, arrival.user.account, arrival.profile(),
                  arrival.session);
  const Admission admission = co_await admit(services, arrival, session);
  sink.on_admission(admission);
  if (admission.refusal) co_return admission.refusal;
  const auto account = std::make_shared<TurnAccount>(services, arrival, admission.unix_ms);

  Result<Prompt> made = co_await make_prompt(services, arrival, session);
  // A short request can name a long history.
  if (made && !arrival.memory->try_to_hold(made->bytes()))
    made = std::unexpected(out_of_memory_budget());
  if (!made) {
    account->refund();
    co_return made.error();
  }
  Prompt& prompt = *made;
  const bool has_history = session.keeps_history() && prompt.route == Route::chat;
  FoundIntent found;
  if (prompt.route == Route::chat && !arrival.cancel.is_cancelled()) {
    found = co_await read_intent(services, arrival, prompt);
    outcome.intent = found.reading.consent.intent;
    outcome.intent_call = found.model_call;
  }
  if (arrival.cancel.is_cancelled()) co_return arrival.cancel.error();

  Result<Planned> planned = co_await plan(services, arrival, std::move(prompt), found.reading);
  if (!planned) {
    account->refund();
    co_return planned.error();
  }
  outcome.decisions = std::move(planned->decisions);
  sink.on_plan(planned->plan);
  const bool is_stale = has_history && !admission.caught_up.is_current;
  if (is_stale) warn_of_history(HistoryWarning::stale, sink, outcome);
  if (planned->prompt.only_counts) {
    co_return co_await answer_count(services, arrival, *planned, sink, outcome);
  }

  const Recalled recalled =
      co_await recall(services, arrival, session, admission, *std::move(planned));
  LiveTurn& live = *recalled.live;
  outcome.live = recalled.live;

  // The legs run beside the reply, so that a slow reader never holds a slot. Meanwhile the queue's
  // limits count the request's memory.
  arrival.memory->hold(0);
  services.turns.start(recalled.live, arrival.settings,
                       [account, &live] { account->settle(live); });
  const bool has_client = co_await sink.relay(live);
  if (!has_client) arrival.cancel.cancel();
  const auto reader = sink.has_own_reader() ? std::optional(WaitCause::slow_reader) : std::nullopt;
  outcome.delivery.set_cause(reader, live.over_at.value_or(live.age()));
  outcome.delivery.set_cause(std::nullopt, live.age());
  account->settle(live);

  // Before the reply's end, so that the client's next request finds what this one left.
  const bool is_shared =
      co_await commit(services, arrival, session, found.reading, recalled, has_client);
  if (has_history && !is_shared && !is_stale && live.turn->next() == NextAction::send_answer) {
    warn_of_history(HistoryWarning::unsaved, sink, outcome);
  }
  // The store may have told of tokens that other gateways served.
  if (live.turn->has_had_leg()) account->end_backlog_past_limits();
  outcome.delivery.set_cause(reader, live.age());
  if (has_client) outcome.was_delivered = co_await sink.finish(live);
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

  if (arrival.job && is_put_off(outcome)) co_return;
  const std::shared_ptr<const LiveTurn> live = outcome.live;
  services.recorder.record(ledger_row(arrival, std::move(outcome), services.clock.now()), arrival,
                           live);
}

}  // namespace tazuna
