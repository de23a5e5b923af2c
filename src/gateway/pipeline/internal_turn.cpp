#include "gateway/pipeline/internal_turn.hpp"

#include <fmt/core.h>

#include "core/policy/phrases.hpp"
#include "gateway/fleet/legs.hpp"

namespace tazuna {
namespace {

Plan plain_plan(const Request& request, Priority priority) {
  return {
      .models = {{request.model, std::string(phrases_in(language_of(request.messages)).wrap_up)}},
      .answer_limit = request.answer_limit,
      .priority = priority};
}

}  // namespace

InternalTurn::InternalTurn(Fleet& fleet, const TurnOwner& owner, TurnKind kind, Priority priority,
                           const Request& request)
    : fleet_(fleet),
      live_(fleet.loop(), owner, kind, Prompt(request), plain_plan(request, priority)),
      watch_(fleet.loop().clock()) {}

net::Task<Result<std::string>> InternalTurn::run(const Settings& settings, Duration timeout) {
  watch_.run(true);
  std::optional<net::Alarm> deadline;
  deadline.emplace(fleet_.loop(), [&] {
    if (const Duration left = timeout - (watch_.elapsed() - live_.waited()); left > Duration()) {
      deadline->set(std::max(left, timeout / 10));
      return;
    }
    was_late_ = true;
    live_.fail({ErrorCode::queue_timeout,
                fmt::format("It gave no verdict within {} ms.", timeout.count())});
  });
  deadline->set(timeout);

  Queue::Entry entry(fleet_.queue(), live_);
  co_await run_legs(fleet_, settings, live_, entry);
  if (live_.turn->next() != NextAction::send_answer) co_return std::unexpected(live_.turn->error());
  co_return live_.text()->shown_answer();
}

InternalRecord InternalTurn::new_record(std::string purpose) const {
  return {.purpose = std::move(purpose),
          .model = live_.prompt.model,
          .start = fleet_.loop().clock().now() - live_.owner.arrived};
}

void InternalTurn::complete(InternalRecord& record, std::string_view outcome) const {
  record.outcome = outcome;
  const Tally tally = live_.turn->tally();
  record.tokens = tally.served_tokens();
  record.generated_tokens = tally.generated_tokens;
  record.took = watch_.elapsed();
}

}  // namespace tazuna
