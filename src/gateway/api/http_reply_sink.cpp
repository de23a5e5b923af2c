#include "gateway/api/http_reply_sink.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/util/text.hpp"
#include "gateway/api/http.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_list_header_bytes = 2048;

void name_in_header(net::Exchange& exchange, std::string_view header,
                    const std::vector<std::string>& list) {
  std::string names;
  for (const std::string& item :
       std::span(list).first(std::min(list.size(), max_list_header_bytes))) {
    if (item.size() > max_list_header_bytes) continue;
    const std::string name = percent_encode(item);
    if (names.size() + name.size() > max_list_header_bytes) continue;
    names += names.empty() ? name : ", " + name;
  }
  if (!names.empty()) exchange.add_header(header, names);
}

}  // namespace

void report_plan(net::Exchange& exchange, const Plan& plan) {
  name_in_header(exchange, "X-Tazuna-Dropped", plan.dropped_fields);
  name_in_header(exchange, "X-Tazuna-Withheld", plan.guards.withheld_tools);
}

HttpReplySink::HttpReplySink(net::Loop& loop, net::Exchange& exchange, const Dialect& dialect,
                             const Arrival& arrival, bool end_may_be_late)
    : loop_(loop),
      off_loop_(loop, arrival.user.account),
      exchange_(exchange),
      stream_type_(dialect.stream_type),
      cancel_(arrival.cancel),
      end_may_be_late_(end_may_be_late) {
  if (!arrival.request) return;
  writer_ = dialect.writer(head_.emplace(
      ReplyHead{*arrival.request, arrival.id, arrival.unix_ms / 1000, arrival.request->model}));
}

void HttpReplySink::on_admission(const Admission& admission) {
  report_allowances(exchange_, admission.requests, admission.tokens);
  // Not sooner, since a client that has closed only its sending side can still read a refusal.
  if (!admission.refusal) exchange_.watch([cancel = cancel_] { cancel.cancel(); });
}

void HttpReplySink::on_plan(const Plan& plan) {
  report_plan(exchange_, plan);
}

void HttpReplySink::on_history_warning(HistoryWarning warning) {
  history_warning_ = warning;
  exchange_.add_header("X-Tazuna-History", history_warning_names.of(warning));
}

template <typename Work>
net::Task<std::string> HttpReplySink::write(std::size_t output_bytes, Work work) const {
  return off_loop_.run_if_huge(head_->request.body_bytes() + output_bytes, std::move(work));
}

net::Task<> HttpReplySink::refuse(const Error& error) {
  if (has_begun_stream_) {
    co_await exchange_.send_events(stream_type_, writer_->fail(error, {}), true);
  } else {
    co_await send_error(exchange_, error);
  }
}

net::Task<bool> HttpReplySink::send_count(Counted counted) {
  return exchange_.send_json(200, writer_->whole({.document = std::move(counted.document)},
                                                 Finish::stop, {.prompt_tokens = counted.tokens}));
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
    if (output.calls.empty()) {
      events += writer_->events(output);
    } else {
      events += co_await write(turn.output_bytes(), [&] { return writer_->events(output); });
    }
    if (output.empty() && turn.is_over()) co_return true;
    if (turn.is_over() && !end_may_be_late_ && events.size() < max_delta_bytes) continue;
    if (std::exchange(silent_too_long, false)) events += writer_->keep_alive();
    if (events.empty()) {
      co_await live.reply_wake.wait();
    } else if (co_await exchange_.send_events(stream_type_, std::exchange(events, {}), false)) {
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
  if (failed && !has_begun_stream_) co_return co_await send_error(exchange_, turn.error());
  Tally tally = turn.tally();
  tally.history_warning = history_warning_;
  head_->model = turn.model().name;

  // The turn is over, so nothing else changes it.
  std::string text = co_await write(turn.output_bytes(), [&] {
    if (!has_begun_stream_) return writer_->whole(turn.take_output(SIZE_MAX), turn.finish(), tally);
    return std::move(unsent_events_) +
           (failed ? writer_->fail(turn.error(), tally) : writer_->end(turn.finish(), tally));
  });
  co_return co_await (has_begun_stream_ ? exchange_.send_events(stream_type_, std::move(text), true)
                                        : exchange_.send_json(200, std::move(text)));
}

}  // namespace tazuna
