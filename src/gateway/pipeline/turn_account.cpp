#include "gateway/pipeline/turn_account.hpp"

#include <optional>

namespace tazuna {

TurnAccount::TurnAccount(const Services& services, const Arrival& arrival,
                         std::int64_t admitted_unix_ms)
    : services_(services),
      user_(arrival.user.account),
      turn_id_(arrival.id),
      limits_(arrival.profile().limits),
      admitted_unix_ms_(admitted_unix_ms),
      memory_(arrival.memory),
      is_job_(arrival.job.has_value()) {}

void TurnAccount::refund() const {
  services_.state.quotas.refund(user_, admitted_unix_ms_);
  services_.sync.refund(user_, turn_id_);
}

void TurnAccount::settle(const LiveTurn& live) {
  if (is_settled_) return;
  is_settled_ = true;
  const Turn& turn = *live.turn;
  if (const auto memory = memory_.lock()) memory->hold(live.prompt.bytes() + turn.output_bytes());
  if ((turn.next() == NextAction::send_error && !turn.has_begun()) ||
      (is_job_ && turn.is_put_off())) {
    refund();
  } else if (turn.has_had_leg()) {
    services_.state.quotas.charge(user_, limits_, turn.tally().served_tokens(),
                                  services_.clock.unix_ms());
    end_backlog_past_limits();
  }
}

void TurnAccount::end_backlog_past_limits() const {
  Quotas& quotas = services_.state.quotas;
  const std::int64_t now = services_.clock.unix_ms();
  const auto memory = memory_.lock();
  const bool is_out_of_room = memory && memory->is_user_out_of_room();
  if (!is_out_of_room && !quotas.check_tokens(user_, limits_, now)) return;

  services_.turns.end_waiting([&](const LiveTurn& other) -> std::optional<Error> {
    if (other.turn->has_had_leg()) return std::nullopt;
    const bool is_own = other.owner.account == user_;
    if (is_own && is_out_of_room) return out_of_memory_budget();
    if (!is_own && !limits_.team) return std::nullopt;
    return quotas.check_tokens(other.owner.account, other.owner.limits, now);
  });
}

}  // namespace tazuna
