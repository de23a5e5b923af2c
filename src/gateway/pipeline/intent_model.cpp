#include "gateway/pipeline/intent_model.hpp"

#include "core/intent/question.hpp"
#include "formats/dialect/openai_request.hpp"
#include "gateway/pipeline/internal_turn.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr Duration max_warm_up_time = std::chrono::minutes(2);
constexpr Duration min_time_between_warm_ups = std::chrono::minutes(1);

IntentSource why_not(const Result<std::string>& reply) {
  if (reply || reply.error().code == ErrorCode::no_answer) return IntentSource::unparsable;
  return reply.error().code == ErrorCode::queue_timeout ? IntentSource::busy : IntentSource::down;
}

Request request_about(std::string_view model, std::string_view prose) {
  return openai::parse_request(intent_question(model, prose)).value();
}

}  // namespace

net::Task<IntentModel::Reply> IntentModel::ask(SharedSettings settings, std::string_view prose,
                                               const TurnOwner& owner, Priority priority) {
  const auto& [model, timeout, opens_web] = *settings->intent;
  InternalTurn asking(fleet_, owner, TurnKind::internal_no_wait, priority,
                      request_about(model, prose));
  InternalRecord record = asking.new_record("intent");
  const Result<std::string> reply = co_await asking.run(*settings, timeout);

  const auto verdict = reply ? read_verdict(*reply) : std::nullopt;
  const Intent intent =
      verdict.value_or(Intent{.source = asking.was_late() ? IntentSource::late : why_not(reply)});
  const std::string_view outcome = verdict ? "answered" : intent_source_names.of(intent.source);
  asking.complete(record, owner.cancel.is_cancelled() ? "cancelled" : outcome);
  if (asking.was_late()) {
    LogLine("the intent model was late; if that is usual, raise intent.timeout")
        .with("late_verdicts", ++late_verdicts_)
        .warn();
    warm(settings);
  }
  co_return Reply{intent, std::move(record)};
}

void IntentModel::warm(const SharedSettings& settings) {
  const Duration now = fleet_.loop().clock().now();
  if (!settings->intent || is_warming_) return;
  if (warmed_at_ && now - *warmed_at_ < min_time_between_warm_ups) return;
  is_warming_ = true;
  net::spawn(fleet_.loop(), run_warm_up(settings));
}

net::Task<> IntentModel::run_warm_up(SharedSettings settings) {
  warmed_at_ = fleet_.loop().clock().now();
  InternalTurn asking(fleet_, {.arrived = *warmed_at_, .cancel = stop_}, TurnKind::internal,
                      Priority::batch, request_about(settings->intent->model, "Hello"));
  const Result<std::string> reply = co_await asking.run(*settings, max_warm_up_time);
  is_warming_ = false;
  if (reply) {
    LogLine("the intent model is warm").info();
  } else if (!stop_.is_cancelled()) {
    LogLine("the intent model could not be warmed. " + reply.error().message).warn();
  }
}

}  // namespace tazuna
