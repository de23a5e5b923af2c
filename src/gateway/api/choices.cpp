#include "gateway/api/choices.hpp"

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/wire/json_writer.hpp"
#include "gateway/api/http.hpp"
#include "gateway/api/http_reply_sink.hpp"
#include "gateway/pipeline/serve_turn.hpp"
#include "io/net/off_loop.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_unsent_bytes = std::size_t{64} << 10;

// What the turns of one reply share.
struct SharedReply {
  net::Exchange& exchange;
  net::Signal changed;
  CancelToken cancel = {};  // of all the turns
  int running = 0;
  bool has_begun = false;
  std::string unsent = {};          // events of a stream
  std::optional<Error> error = {};  // the first
  Tally total = {};

  void fail(const Error& cause) {
    if (!error && !cancel.is_cancelled()) error = cause;
    cancel.cancel();
  }
};

class ChoiceSink final : public ReplySink {
 public:
  ChoiceSink(net::Loop& loop, SharedReply& reply, const Dialect& dialect, Arrival its_arrival,
             const std::string& reply_id, bool counts_prompt)
      : arrival(std::move(its_arrival)),
        reply_(reply),
        off_loop_(loop, arrival.user.account, arrival.request->turns_in_reply),
        head_{*arrival.request, arrival.id, arrival.unix_ms / 1000, arrival.request->model,
              reply_id},
        writer_(dialect.choice_writer(head_)),
        counts_prompt_(counts_prompt),
        follow_cancel_(reply.cancel.on_cancel([this] { arrival.cancel.cancel(); })) {}

  void on_admission(const Admission& admission) override {
    if (arrival.request->choice == 0) {
      report_allowances(reply_.exchange, admission.requests, admission.tokens);
    }
  }
  void on_plan(const Plan& plan) override {
    if (arrival.request->choice == 0) report_plan(reply_.exchange, plan);
  }

  net::Task<> refuse(const Error& error) override {
    reply_.fail(error);
    co_return;
  }
  net::Task<bool> send_count(Counted /*counted*/) override { co_return false; }

  net::Task<bool> relay(LiveTurn& live) override {
    Turn& turn = *live.turn;
    bool has_begun = false;
    while (turn.next() != NextAction::stop && turn.next() != NextAction::send_error) {
      const bool is_full =
          reply_.unsent.size() >= max_unsent_bytes && !reply_.cancel.is_cancelled();
      if (is_full) {
        co_await reply_.changed.wait();
        continue;
      }
      const Output output = live.prompt.stream ? turn.take_output(max_delta_bytes) : Output();
      head_.model = turn.model().name;
      if (live.prompt.stream && (turn.has_begun() || turn.is_over())) {
        if (!std::exchange(has_begun, true)) add_events(writer_->begin(turn.tally()));
        add_events(writer_->events(output));
      }
      if (output.empty() && turn.is_over()) break;
      if (output.empty()) co_await live.reply_wake.wait();
    }
    co_return turn.next() != NextAction::stop;
  }

  net::Task<bool> finish(LiveTurn& live) override {
    Turn& turn = *live.turn;
    if (turn.next() == NextAction::send_error) {
      reply_.fail(turn.error());
      co_return true;
    }
    add_to_total(turn.tally());
    if (live.prompt.stream) {
      add_events(writer_->end_choice(turn.finish(), turn.tally()));
    } else {
      whole = co_await off_loop_.run_if_large(turn.output_bytes(), [&] {
        return writer_->whole_choice(turn.take_output(SIZE_MAX), turn.finish());
      });
    }
    co_return !reply_.cancel.is_cancelled();
  }

  ChoiceWriter& writer() { return *writer_; }

  Arrival arrival;
  std::string whole;  // its choice, in a reply that is not streamed

 private:
  void add_events(const std::string& events) {
    if (events.empty()) return;
    reply_.unsent += events;
    reply_.changed.notify();
  }

  // What is not a count of tokens is the first choice's.
  void add_to_total(Tally tally) {
    if (!counts_prompt_) tally.prompt_tokens = 0;
    const Tally others = arrival.request->choice == 0 ? std::exchange(reply_.total, tally) : tally;
    reply_.total.prompt_tokens += others.prompt_tokens;
    reply_.total.thinking_tokens += others.thinking_tokens;
    reply_.total.answer_tokens += others.answer_tokens;
  }

  SharedReply& reply_;
  OffLoop off_loop_;
  ReplyHead head_;
  std::unique_ptr<ChoiceWriter> writer_;
  bool counts_prompt_;  // The choices of one prompt count it once.
  CancelToken::Callback follow_cancel_;
};

net::Task<> serve_choice(const Services& services, ChoiceSink& sink, SharedReply& reply) {
  co_await serve_turn(services, sink.arrival, sink);
  --reply.running;
  reply.changed.notify();
}

// The one place that writes to the client, until all the turns are over.
net::Task<> pass_on_events(net::Loop& loop, SharedReply& reply, const Dialect& dialect,
                           ChoiceSink& first) {
  net::Alarm silence(loop, [&] {
    reply.unsent += first.writer().keep_alive();
    reply.changed.notify();
  });
  if (first.arrival.request->stream) silence.set(keep_alive_period);
  while (reply.running > 0) {
    if (reply.unsent.empty() || reply.cancel.is_cancelled()) {
      co_await reply.changed.wait();
      continue;
    }
    reply.has_begun = true;
    const bool is_sent = co_await reply.exchange.send_events(
        dialect.stream_type, std::exchange(reply.unsent, {}), false);
    if (!is_sent) reply.cancel.cancel();
    silence.set(keep_alive_period);
    reply.changed.notify();
  }
}

net::Task<> end_reply(const OffLoop& off_loop, SharedReply& reply, const Dialect& dialect,
                      std::deque<ChoiceSink>& sinks) {
  ChoiceWriter& writer = sinks.front().writer();
  if (reply.error && !reply.has_begun) {
    co_await send_error(reply.exchange, *reply.error);
  } else if (reply.error || sinks.front().arrival.request->stream) {
    reply.unsent += reply.error ? writer.fail(*reply.error, {}) : writer.end_all(reply.total);
    co_await reply.exchange.send_events(dialect.stream_type, std::move(reply.unsent), true);
  } else {
    std::size_t bytes = 0;
    for (const ChoiceSink& sink : sinks) bytes += sink.whole.size();
    std::string body = co_await off_loop.run_if_large(bytes, [&] {
      JsonArray choices;
      for (ChoiceSink& sink : sinks) choices.raw(std::exchange(sink.whole, {}));
      return writer.whole_of(choices.close(), reply.total);
    });
    co_await reply.exchange.send_json(200, std::move(body));
  }
}

}  // namespace

net::Task<> serve_choices(const Services& services, MemoryBudget& memory, net::Exchange& exchange,
                          const Dialect& dialect, Arrival arrival) {
  net::Loop& loop = services.fleet.loop();
  const OffLoop off_loop(loop, arrival.user.account, arrival.request->choices());
  const Request request = *std::exchange(arrival.request, std::nullopt);
  SharedReply reply{exchange, net::Signal(loop)};
  std::deque<ChoiceSink> sinks;
  for (int i = 0; i < request.choices(); ++i) {
    Arrival own = arrival;
    own.request =
        co_await off_loop.run_if_large(request.body_bytes(), [&] { return request.for_choice(i); });
    own.cancel = {};
    own.memory = std::make_shared<MemoryBudget::Share>(memory, arrival.user.account);
    own.memory->hold(request.body_bytes() - own.request->other_prompts_bytes);
    if (i > 0) own.id = new_request_id();
    sinks.emplace_back(loop, reply, dialect, std::move(own), arrival.id,
                       i % request.choices_per_prompt == 0);
  }

  arrival.memory->hold(request.body_bytes());
  exchange.watch([&reply] {
    reply.cancel.cancel();
    reply.changed.notify();
  });
  reply.running = request.choices();
  for (ChoiceSink& sink : sinks) net::spawn(loop, serve_choice(services, sink, reply));
  co_await pass_on_events(loop, reply, dialect, sinks.front());
  exchange.unwatch();
  if (reply.error || !reply.cancel.is_cancelled())
    co_await end_reply(off_loop, reply, dialect, sinks);
}

}  // namespace tazuna
