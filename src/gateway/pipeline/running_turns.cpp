#include "gateway/pipeline/running_turns.hpp"

#include <exception>
#include <utility>

#include "gateway/fleet/legs.hpp"
#include "gateway/pipeline/ask_judge.hpp"
#include "gateway/pipeline/internal_error.hpp"

namespace tazuna {
namespace {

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
  live->over_at = live->age();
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
