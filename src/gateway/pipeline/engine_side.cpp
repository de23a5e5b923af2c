#include "gateway/pipeline/engine_side.hpp"

#include <fmt/core.h>

#include "core/guard/judge.hpp"
#include "gateway/fleet/legs.hpp"
#include "gateway/pipeline/internal_turn.hpp"

namespace tazuna {
namespace {

// Only the code: an engine's own words can repeat the answer.
Error judge_failed(const Judge& judge, std::string_view cause) {
  return {ErrorCode::judge_failed,
          fmt::format("The answer is withheld, because its judge gave no verdict ({}). Send the "
                      "request again; the operator must check the model {}.",
                      cause, judge.model)};
}

net::Task<> ask_judge(const Services& services, const Settings& settings, LiveTurn& live) {
  Turn& turn = live.turn;
  const Judge& judge = *turn.plan().guards.rules.judge;
  LiveTurn::Owner owner = live.owner;
  owner.kind = TurnKind::internal;
  InternalTurn asking(
      services, std::move(owner), turn.plan().priority,
      judges_question(judge, live.request, live.request.prefill + turn.shown_answer()));
  live.internal.push_back(
      {.purpose = "judge", .model = judge.model, .start = steady_now() - live.owner.arrived});
  const ScopedHook cancel_with_parent(live.on_interrupt, [&] { asking.cancel(); });
  const Result<std::string> reply = co_await asking.run(settings, judge.timeout);
  if (turn.over()) co_return;

  if (const auto judgement = reply ? read_judgement(*reply) : std::nullopt) {
    asking.record(live.internal.back(), judgement->accepts ? "accepted" : "rejected");
    turn.on_judgement(*judgement);
    co_return;
  }
  std::string_view cause = reply ? "unparsable" : name_of(reply.error().code);
  if (asking.was_late()) cause = "late";
  asking.record(live.internal.back(), cause);
  turn.fail(judge_failed(judge, cause));
}

}  // namespace

net::Task<> run_engine_side(const Services& services, const Settings& settings, LiveTurn& live) {
  Turn& turn = live.turn;
  Queue::Entry entry(services.queue, live);
  while (!turn.over()) {
    co_await run_legs(services, settings, live, entry);
    if (turn.state() == Turn::State::answered && turn.finish() == Finish::tool_calls) {
      entry.expect_next_round();
    } else if (turn.state() == Turn::State::needs_judge) {
      entry.hand_over();  // The judge may need this very slot.
      co_await ask_judge(services, settings, live);
    }
  }
}

}  // namespace tazuna
