#include "gateway/pipeline/intent_model.hpp"

#include "core/intent/question.hpp"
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

}  // namespace

net::Task<Intent> IntentModel::ask(SharedSettings settings, std::string_view prose, Asker asker) {
  const auto& [model, timeout] = *settings->intent;
  asker.owner.kind = TurnKind::internal_no_wait;
  InternalTurn asking(services_, asker.owner, asker.priority, intent_question(model, prose));
  const ScopedHook cancel_with_parent(asker.cancel, [&] { asking.cancel(); });
  const Result<std::string> reply = co_await asking.run(*settings, timeout);

  const auto verdict = reply ? read_verdict(*reply) : std::nullopt;
  const Intent intent =
      verdict.value_or(Intent{.source = asking.was_late() ? IntentSource::late : why_not(reply)});
  if (!asking.was_cancelled()) {
    asking.record(asker.record, verdict ? "answered" : intent_source_names.of(intent.source));
  }
  if (asking.was_late()) {
    LogLine("the intent model was late; if that is usual, raise intent.timeout")
        .with("late_verdicts", ++late_verdicts_)
        .warn();
    warm(settings);
  }
  co_return intent;
}

void IntentModel::warm(const SharedSettings& settings) {
  if (!settings->intent || cancel_warm_up_) return;
  if (warmed_at_ && steady_now() - *warmed_at_ < min_time_between_warm_ups) return;
  warmed_at_ = steady_now();
  net::spawn(services_.loop, run_warm_up(settings));
}

net::Task<> IntentModel::run_warm_up(SharedSettings settings) {
  if (stopped_) co_return;
  const std::string& model = settings->intent->model;
  InternalTurn asking(services_, {.kind = TurnKind::internal}, Priority::batch,
                      intent_question(model, "Hello"));
  const ScopedHook cancel_at_stop(cancel_warm_up_, [&] { asking.cancel(); });
  const Result<std::string> reply = co_await asking.run(*settings, max_warm_up_time);
  if (reply) {
    LogLine("the intent model is warm").info();
  } else if (!asking.was_cancelled()) {
    LogLine("the intent model could not be warmed. " + reply.error().message).warn();
  }
}

void IntentModel::stop() {
  stopped_ = true;
  if (cancel_warm_up_) cancel_warm_up_();
}

}  // namespace tazuna
