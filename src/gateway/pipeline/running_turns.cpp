#include "gateway/pipeline/running_turns.hpp"

#include <fmt/core.h>

#include <exception>
#include <utility>

#include "core/guard/judge.hpp"
#include "formats/dialect/openai_request.hpp"
#include "gateway/fleet/legs.hpp"
#include "gateway/pipeline/internal_error.hpp"
#include "gateway/pipeline/internal_turn.hpp"
#include "io/net/off_loop.hpp"

namespace tazuna {
namespace {

// `cause` is only a code, since an engine's own words can repeat the answer.
Error judge_failed(const Judge& judge, std::string_view cause) {
  return {ErrorCode::judge_failed,
          fmt::format("The answer is withheld, because its judge gave no verdict ({}). Send the "
                      "request again; the operator must check the model {}.",
                      cause, judge.model)};
}

net::Task<> ask_judge(Fleet& fleet, const Settings& settings, LiveTurn& live) {
  TextTurn& turn = *live.text();
  const Judge& judge = *turn.plan().guards.rules.judge;
  const OffLoop off_loop(fleet.loop(), live.owner.user);
  const Request question =
      co_await off_loop.run_if_large(live.prompt.bytes() + turn.shown_answer().size(), [&] {
        return openai::parse_request(
                   judges_question(judge, live.prompt, live.prompt.prefill + turn.shown_answer()))
            .value();
      });
  if (turn.is_over()) co_return;
  InternalTurn asking(fleet, live.owner, TurnKind::internal, turn.plan().priority, question);
  InternalRecord& record = live.judgements.emplace_back(asking.new_record("judge"));
  // At once, since the turn's ledger row can be made before this coroutine goes on.
  const auto record_cancel =
      live.owner.cancel.on_cancel([&] { asking.complete(record, "cancelled"); });
  const Result<std::string> reply = co_await asking.run(settings, judge.timeout);
  if (turn.is_over()) co_return;

  if (const auto judgement = reply ? read_judgement(*reply) : std::nullopt) {
    asking.complete(record, judgement->accepts ? "accepted" : "rejected");
    turn.on_judgement(*judgement);
    co_return;
  }
  std::string_view cause = reply ? "unparsable" : name_of(reply.error().code);
  if (asking.was_late()) cause = "late";
  asking.complete(record, cause);
  turn.fail(judge_failed(judge, cause));
}

net::Task<> drive(Fleet& fleet, const Settings& settings, LiveTurn& live) {
  Queue::Entry entry(fleet.queue(), live);
  while (!live.turn->is_over()) {
    if (live.turn->next() == NextAction::ask_judge) {
      entry.hand_over();  // The judge may need this very slot.
      co_await ask_judge(fleet, settings, live);
    } else {
      co_await run_legs(fleet, settings, live, entry);
    }
  }
  if (live.turn->next() == NextAction::send_answer && live.turn->finish() == Finish::tool_calls) {
    entry.expect_next_round();
  }
}

}  // namespace

void RunningTurns::start(std::shared_ptr<LiveTurn> live, SharedSettings settings,
                         std::function<void()> on_over) {
  all_[live->owner.id] = live.get();
  net::spawn(fleet_.loop(), run(std::move(live), std::move(settings), std::move(on_over)));
}

net::Task<> RunningTurns::run(std::shared_ptr<LiveTurn> live, SharedSettings settings,
                              std::function<void()> on_over) {
  try {
    co_await drive(fleet_, *settings, *live);
  } catch (const std::exception& cause) {
    live->turn->fail(report_internal_error(cause));
  }
  all_.erase(live->owner.id);
  on_over();
  live->reply_wake.notify();
}

void RunningTurns::end_waiting(
    const std::function<std::optional<Error>(const LiveTurn&)>& refusal_of) const {
  for (const auto& [id, live] : all_) {
    if (auto refusal = live->is_waiting() ? refusal_of(*live) : std::nullopt) {
      live->fail(*std::move(refusal));
    }
  }
}

void RunningTurns::cancel_all(const Error& error) const {
  for (const auto& [id, live] : all_) live->owner.cancel.cancel(error);
}

}  // namespace tazuna
