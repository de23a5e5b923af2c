#include "gateway/pipeline/ask_judge.hpp"

#include <fmt/core.h>

#include "core/guard/judge.hpp"
#include "formats/dialect/openai_request.hpp"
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

}  // namespace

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
  Error error = judge_failed(judge, cause);
  // The judge is away, and not unable to judge this answer.
  if (!reply && !asking.was_late() && is_worth_waiting_out(reply.error()))
    error.retry_after = Duration();
  turn.fail(std::move(error));
}

}  // namespace tazuna
