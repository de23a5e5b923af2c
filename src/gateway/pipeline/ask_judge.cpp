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

net::Task<Result<Judgement>> get_judgement(Fleet& fleet, const Settings& settings,
                                           const JudgeOrder& order,
                                           std::vector<InternalRecord>& records) {
  const Judge& judge = order.judge;
  const CancelToken& cancel = order.owner.cancel;
  const Prompt& prompt = order.judged.prompt;
  const std::string& answer = order.judged.text()->shown_answer();
  const OffLoop off_loop(fleet.loop(), order.owner.account);
  const Request question = co_await off_loop.run_if_large(prompt.bytes() + answer.size(), [&] {
    return openai::parse_request(judges_question(judge, prompt, prompt.prefill + answer)).value();
  });
  if (cancel.is_cancelled()) co_return std::unexpected(judge_failed(judge, "cancelled"));
  InternalTurn asking(fleet, order.owner, TurnKind::internal, order.priority, question);
  InternalRecord& record = records.emplace_back(asking.new_record("judge"));
  // At once, since the turn's ledger row can be made before this coroutine goes on.
  const auto record_cancel = cancel.on_cancel([&] { asking.complete(record, "cancelled"); });
  const Result<std::string> reply = co_await asking.run(settings, judge.timeout);
  if (cancel.is_cancelled()) co_return std::unexpected(judge_failed(judge, "cancelled"));

  if (const auto judgement = reply ? read_judgement(*reply) : std::nullopt) {
    asking.complete(record, judgement->accepts ? "accepted" : "rejected");
    co_return *judgement;
  }
  std::string_view cause = reply ? "unparsable" : name_of(reply.error().code);
  if (asking.was_late()) cause = "late";
  asking.complete(record, cause);
  Error error = judge_failed(judge, cause);
  // The judge is away, and not unable to judge this answer.
  if (!reply && !asking.was_late() && is_worth_waiting_out(reply.error()))
    error.retry_after = Duration();
  co_return std::unexpected(std::move(error));
}

net::Task<> ask_judge(Fleet& fleet, const Settings& settings, LiveTurn& live) {
  TextTurn& turn = *live.text();
  const JudgeOrder order{*turn.plan().guards.rules.judge, live, live.owner, turn.plan().priority};
  const Result<Judgement> judgement =
      co_await get_judgement(fleet, settings, order, live.judgements);
  if (turn.is_over()) co_return;
  if (judgement) {
    turn.on_judgement(*judgement);
  } else {
    turn.fail(judgement.error());
  }
}

}  // namespace tazuna
