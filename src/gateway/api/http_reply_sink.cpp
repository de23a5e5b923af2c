#include "gateway/api/http_reply_sink.hpp"

#include <chrono>
#include <utility>

#include "base/util/text.hpp"
#include "gateway/api/http.hpp"

namespace tazuna {
namespace {

constexpr Duration keep_alive_period = std::chrono::seconds(10);
constexpr std::size_t max_delta_bytes = std::size_t{16} << 10;
constexpr std::size_t max_list_header_bytes = 2048;

void name_in_header(net::Exchange& exchange, std::string_view header,
                    const std::vector<std::string>& list) {
  std::string names;
  for (const std::string& item : list) {
    const std::string name = percent_encode(item);
    if (names.size() + name.size() > max_list_header_bytes) continue;
    names += names.empty() ? name : ", " + name;
  }
  if (!names.empty()) exchange.add_header(header, names);
}

}  // namespace

HttpReplySink::HttpReplySink(net::Loop& loop, net::Exchange& exchange, const Dialect& dialect,
                             const Arrival& arrival, bool end_may_be_late)
    : loop_(loop), exchange_(exchange), cancel_(arrival.cancel), end_may_be_late_(end_may_be_late) {
  if (!arrival.request) return;
  writer_ = dialect.writer(
      head_.emplace(ReplyHead{*arrival.request, arrival.id, arrival.unix_ms / 1000}));
}

void HttpReplySink::on_admission(const Admission& admission) {
  report_allowance(exchange_, "requests", admission.requests);
  report_allowance(exchange_, "tokens", admission.tokens);
  // Not sooner, since a client that has closed only its sending side can still read a refusal.
  if (!admission.refusal) exchange_.watch([cancel = cancel_] { cancel.cancel(); });
}

void HttpReplySink::on_plan(const Plan& plan) {
  name_in_header(exchange_, "X-Tazuna-Dropped", plan.dropped_fields);
  name_in_header(exchange_, "X-Tazuna-Withheld", plan.guards.withheld_tools);
}

net::Task<> HttpReplySink::refuse(const Error& error) {
  if (has_begun_stream_) {
    co_await exchange_.send_events(writer_->fail(error, {}), true);
  } else {
    co_await send_error(exchange_, error);
  }
}

net::Task<bool> HttpReplySink::send_count(Tokens prompt_tokens) {
  return exchange_.send_json(200,
                             writer_->whole({}, Finish::stop, {.prompt_tokens = prompt_tokens}));
}

net::Task<bool> HttpReplySink::relay(LiveTurn& live) {
  if (live.prompt.stream) co_return co_await relay_stream(live);
  while (!live.turn->is_over()) co_await live.reply_wake.wait();
  co_return live.turn->next() != NextAction::stop;
}

net::Task<bool> HttpReplySink::relay_stream(LiveTurn& live) {
  Turn& turn = *live.turn;
  bool silent_too_long = false;
  net::Alarm silence(loop_, [&] {
    silent_too_long = true;
    live.reply_wake.notify();
  });
  silence.set(keep_alive_period);

  // Until the 200 is sent, a failure can still be a real status.
  while (!turn.has_begun() && !turn.is_over() && !silent_too_long) co_await live.reply_wake.wait();
  const bool would_be_hidden =
      live.prompt.client->hides_server_errors && http_status(turn.error().code) >= 500;
  if (turn.next() == NextAction::send_error && !turn.has_begun() && !would_be_hidden)
    co_return true;

  has_begun_stream_ = true;
  head_->model = turn.model().name;
  std::string& events = unsent_events_;
  events = writer_->begin(turn.tally());
  while (turn.next() != NextAction::stop) {
    const Output output = turn.take_output(max_delta_bytes);
    head_->model = turn.model().name;
    events += writer_->events(output);
    if (output.empty() && turn.is_over()) co_return true;
    if (turn.is_over() && !end_may_be_late_ && events.size() < max_delta_bytes) continue;
    if (std::exchange(silent_too_long, false)) events += writer_->keep_alive();
    if (events.empty()) {
      co_await live.reply_wake.wait();
    } else if (co_await exchange_.send_events(std::exchange(events, {}), false)) {
      silence.set(keep_alive_period);
    } else {
      break;
    }
  }
  co_return false;
}

net::Task<bool> HttpReplySink::finish(LiveTurn& live) {
  Turn& turn = *live.turn;
  const bool failed = turn.next() == NextAction::send_error;
  if (has_begun_stream_) {
    unsent_events_ += failed ? writer_->fail(turn.error(), turn.tally())
                             : writer_->end(turn.finish(), turn.tally());
    return exchange_.send_events(std::move(unsent_events_), true);
  }
  if (failed) return send_error(exchange_, turn.error());
  head_->model = turn.model().name;
  return exchange_.send_json(
      200, writer_->whole(turn.take_output(SIZE_MAX), turn.finish(), turn.tally()));
}

}  // namespace tazuna
