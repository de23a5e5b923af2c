#include "gateway/pipeline/internal_turn.hpp"

#include <fmt/core.h>

#include "core/policy/wrap_up.hpp"
#include "formats/dialect/openai_request.hpp"
#include "gateway/fleet/legs.hpp"

namespace tazuna {
namespace {

Plan plain_plan(const Request& request, Priority priority) {
  return {.models = {{request.model, std::string(wrap_up_for(request.messages))}},
          .answer_limit = request.answer_limit,
          .priority = priority};
}

}  // namespace

InternalTurn::InternalTurn(const Services& services, LiveTurn::Owner owner, Priority priority,
                           std::string body)
    : InternalTurn(services, std::move(owner), priority,
                   openai::parse_request(std::move(body)).value()) {}

InternalTurn::InternalTurn(const Services& services, LiveTurn::Owner owner, Priority priority,
                           const Request& request)
    : services_(services),
      live_(services.loop, std::move(owner), request, plain_plan(request, priority)) {}

net::Task<Result<std::string>> InternalTurn::run(const Settings& settings, Duration timeout) {
  watch_.run(true);
  std::optional<net::Alarm> deadline;
  deadline.emplace(services_.loop, [&] {
    if (const Duration left = timeout - (watch_.elapsed() - live_.waiting.elapsed());
        left > Duration()) {
      deadline->set(std::max(left, timeout / 10));
      return;
    }
    was_late_ = true;
    live_.fail({ErrorCode::queue_timeout,
                fmt::format("It gave no verdict within {} ms.", timeout.count())});
  });
  deadline->set(timeout);

  Queue::Entry entry(services_.queue, live_);
  co_await run_legs(services_, settings, live_, entry);
  if (live_.turn.state() != Turn::State::answered) co_return std::unexpected(live_.turn.error());
  co_return live_.turn.shown_answer();
}

void InternalTurn::record(InternalRecord& record, std::string_view outcome) const {
  record.outcome = outcome;
  const Tally tally = live_.turn.tally();
  record.tokens = tally.served_tokens();
  record.generated_tokens = tally.generated_tokens;
  record.took = watch_.elapsed();
}

}  // namespace tazuna
