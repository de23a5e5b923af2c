#include "gateway/pipeline/turn_recorder.hpp"

#include <exception>
#include <utility>

#include "core/guard/observe.hpp"
#include "gateway/pipeline/ask_judge.hpp"
#include "gateway/pipeline/internal_error.hpp"
#include "io/net/off_loop.hpp"

namespace tazuna {

void TurnRecorder::record(LedgerRow row, const Arrival& arrival,
                          std::shared_ptr<const LiveTurn> live) {
  const OutputRules& rules = arrival.profile().observed;
  if (rules.empty() || !live || live->text() == nullptr || !live->turn->has_begun()) {
    listener_(row, *arrival.settings);
    return;
  }
  // In a task of its own, so that the client's connection is free for its next request.
  open_replies_.push_front(
      {std::move(row), arrival.settings, rules, std::move(live), arrival.memory});
  net::spawn(fleet_.loop(), observe(open_replies_.begin()));
}

net::Task<> TurnRecorder::observe(std::list<Reply>::iterator place) {
  Reply& reply = *place;
  const LiveTurn& live = *reply.live;
  const TextTurn& turn = *live.text();
  try {
    reply.row.observed = co_await OffLoop(fleet_.loop(), live.owner.account).run([&] {
      return observe_rules(reply.rules, turn.plan().guards.callable,
                           {turn.shown_thought(), turn.shown_answer(), turn.shown_calls()});
    });
    // A judgement can wait long, and must not count against the user's memory meanwhile.
    reply.memory.reset();
    if (reply.rules.judge && reply.row.status == Status::ok && !turn.shown_answer().empty()) {
      co_await observe_judge(reply);
    }
  } catch (const std::exception& cause) {
    report_internal_error(cause);
  }
  listener_(reply.row, *reply.settings);
  open_replies_.erase(place);
  changed_.notify();
}

net::Task<> TurnRecorder::observe_judge(Reply& reply) {
  const LiveTurn& live = *reply.live;
  const std::size_t bytes = live.prompt.bytes() + live.turn->output_bytes();
  Observed finding{Guard::judge, Observed::Action::no_verdict, "output.judge",
                   Observed::Part::answer};
  if (!is_stopping_ && open_judgements_ < max_open_judgements &&
      bytes_being_judged_ + bytes <= max_bytes_being_judged) {
    TurnOwner owner = live.owner;
    owner.cancel = reply.cancel;
    net::Alarm deadline(fleet_.loop(), [&] { reply.cancel.cancel(); });
    deadline.set(max_wait_for_verdict);
    ++open_judgements_;
    bytes_being_judged_ += bytes;
    // Nobody waits for the verdict, so it must keep nobody waiting.
    const JudgeOrder order{*reply.rules.judge, live, owner, Priority::batch};
    const Result<Judgement> judgement =
        co_await get_judgement(fleet_, *reply.settings, order, reply.row.internal);
    bytes_being_judged_ -= bytes;
    --open_judgements_;
    if (judgement && judgement->accepts) co_return;
    if (judgement) finding.action = Observed::Action::reject;
  }
  reply.row.observed.push_back(std::move(finding));
}

void TurnRecorder::forget(std::string_view account) {
  for (Reply& reply : open_replies_) {
    if (!belongs_to(reply.live->owner.account, account)) continue;
    reply.row.text.reset();
    reply.row.error_message.clear();
    reply.cancel.cancel();
  }
}

net::Task<> TurnRecorder::stop() {
  is_stopping_ = true;
  for (const Reply& reply : open_replies_) reply.cancel.cancel();
  while (!open_replies_.empty()) co_await changed_.wait();
}

}  // namespace tazuna
