#include "gateway/api/http_reply_sink.hpp"

#include <chrono>

#include "gateway/api/http.hpp"

namespace tazuna {
namespace {

using namespace std::chrono_literals;

constexpr Duration keep_alive_period = 10s;
constexpr std::size_t max_delta_bytes = std::size_t{16} << 10;

net::Task<bool> send_whole(LiveTurn& live, ReplyHead& head, ReplyWriter& writer,
                           net::Exchange& exchange, const Closing& closing) {
  Turn& turn = live.turn;
  while (!turn.over()) co_await live.reply_wake.wait();
  if (turn.state() == Turn::State::cancelled) co_return false;
  co_await closing.run();
  if (turn.state() == Turn::State::failed) co_return co_await send_error(exchange, turn.error());
  head.model = turn.model();
  co_return co_await exchange.send_json(
      200, writer.whole(turn.take_output(SIZE_MAX), turn.finish(), turn.tally()));
}

net::Task<bool> send_stream(net::Loop& loop, LiveTurn& live, ReplyHead& head, ReplyWriter& writer,
                            net::Exchange& exchange, const Closing& closing) {
  Turn& turn = live.turn;
  bool silent_too_long = false;
  net::Alarm silence(loop, [&] {
    silent_too_long = true;
    live.reply_wake.notify();
  });
  silence.set(keep_alive_period);

  // Until the 200 is sent, a failure can still be a real status.
  while (!turn.has_begun() && !turn.over() && !silent_too_long) co_await live.reply_wake.wait();
  const bool would_be_hidden =
      live.request.client->hides_server_errors && http_status(turn.error().code) >= 500;
  if (turn.state() == Turn::State::failed && !turn.has_begun() && !would_be_hidden) {
    co_await closing.run();
    co_return co_await send_error(exchange, turn.error());
  }

  head.model = turn.model();
  std::string events = writer.begin(turn.tally());
  while (turn.state() != Turn::State::cancelled) {
    const Output output = turn.take_output(max_delta_bytes);
    head.model = turn.model();
    events += writer.events(output);
    if (output.empty() && turn.over()) {
      co_await closing.run();
      events += turn.state() == Turn::State::failed ? writer.fail(turn.error(), turn.tally())
                                                    : writer.end(turn.finish(), turn.tally());
      co_return co_await exchange.send_events(std::move(events), true);
    }
    // The last text and the end share a write.
    if (turn.over() && !closing.may_wait && events.size() < max_delta_bytes) continue;
    if (std::exchange(silent_too_long, false)) events += writer.keep_alive();
    if (events.empty()) {
      co_await live.reply_wake.wait();
    } else if (co_await exchange.send_events(std::exchange(events, {}), false)) {
      silence.set(keep_alive_period);
    } else {
      break;
    }
  }
  co_return false;
}

}  // namespace

net::Task<bool> send_reply(net::Loop& loop, LiveTurn& live, const Dialect& dialect, ReplyHead head,
                           net::Exchange& exchange, const Closing& closing) {
  const auto writer = dialect.writer(head);
  if (live.request.stream) {
    co_return co_await send_stream(loop, live, head, *writer, exchange, closing);
  }
  co_return co_await send_whole(live, head, *writer, exchange, closing);
}

}  // namespace tazuna
