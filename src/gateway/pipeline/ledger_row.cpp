#include "gateway/pipeline/ledger_row.hpp"

#include <utility>

#include "base/util/text.hpp"
#include "core/policy/planner.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_recorded_model_bytes = 200;
constexpr std::size_t max_recorded_text_bytes = std::size_t{64} << 10;
constexpr std::size_t max_recorded_message_bytes = 2000;
// Any body takes some time to read, and any reply to write.
constexpr Duration min_recorded_client_wait = std::chrono::milliseconds(20);

void record_error(const Error& error, LedgerRow& row) {
  row.status = http_status(error.code) < 500 ? Status::rejected : Status::failed;
  if (error.code == ErrorCode::output_rejected) row.status = Status::blocked;
  if (error.code == ErrorCode::cancelled_by_operator) row.status = Status::cancelled;
  row.error = name_of(error.code);
  row.error_message = printable(excerpt(error.message, max_recorded_message_bytes));
}

void record_client_waits(const Arrival& arrival, const Outcome& outcome, LedgerRow& row) {
  if (arrival.upload_time >= min_recorded_client_wait) {
    row.waits.insert(row.waits.begin(), {WaitCause::upload, {}, arrival.upload_time});
  }
  for (const Wait& wait : outcome.delivery.all(row.took)) {
    if (wait.took >= min_recorded_client_wait) row.waits.push_back(wait);
  }
}

void record_request(const Arrival& arrival, const Request& request, LedgerRow& row) {
  row.model = utf8_head(request.model, max_recorded_model_bytes);
  row.requested_model = row.model;
  row.client = request.client->name;
  row.priority = priority_of(arrival.profile(), request);
  if (arrival.settings->ledger.keeps_text) {
    row.text = {excerpt(request.body.raw(), max_recorded_text_bytes)};
  }
}

void record_text(const TextTurn& turn, TurnText& text) {
  const Transcript transcript = turn.transcript();
  std::string answer = turn.shown_answer() + turn.web_offer();
  for (const ToolCall& call : transcript.calls) answer += "\n" + call.name + ' ' + call.arguments;
  text.thought = excerpt(transcript.thought, max_recorded_text_bytes);
  text.answer = excerpt(trim(answer), max_recorded_text_bytes);
}

void record_turn(const LiveTurn& live, LedgerRow& row) {
  const Turn& turn = *live.turn;
  row.model = turn.model().name;
  row.thinking_reason = turn.plan().thinking_reason;
  row.waited = live.waits.total(row.took);
  row.waits = live.waits.all(row.took);
  row.tally = turn.tally();
  row.internal.insert(row.internal.end(), live.judgements.begin(), live.judgements.end());
  if (row.text && live.text()) record_text(*live.text(), *row.text);
  if (turn.next() == NextAction::send_answer) row.finish = turn.finish();
  if (turn.next() == NextAction::send_error) {
    record_error(turn.error(), row);
  } else if (turn.finish() == Finish::content_filter) {
    row.status = Status::blocked;
  }
}

}  // namespace

LedgerRow ledger_row(const Arrival& arrival, Outcome outcome, Duration now) {
  const Profile& profile = arrival.profile();
  const TraceContext trace = arrival.trace();
  LedgerRow row{.id = arrival.id,
                .arrived_unix_ms = arrival.unix_ms,
                .user = arrival.user.name,
                .profile = arrival.user.profile,
                .path = arrival.path,
                .trace_id = trace.trace_id,
                .priority = profile.priority,
                .status = outcome.was_delivered ? Status::ok : Status::cancelled,
                .took = now - arrival.at,
                .intent = outcome.intent,
                .end_user = std::string(arrival.user.end_user()),
                .team = profile.limits.team_name(),
                .was_planned = outcome.decisions.has_value(),
                .thinking_max = profile.thinking.max,
                .span_id = trace.span_id,
                .parent_span_id = trace.parent_span_id};
  if (arrival.request) record_request(arrival, *arrival.request, row);
  if (outcome.intent_call) row.internal.push_back(*std::move(outcome.intent_call));
  if (outcome.decisions) row.decisions = *std::move(outcome.decisions);
  if (outcome.live) record_turn(*outcome.live, row);
  if (outcome.error) record_error(*outcome.error, row);
  record_client_waits(arrival, outcome, row);
  return row;
}

}  // namespace tazuna
