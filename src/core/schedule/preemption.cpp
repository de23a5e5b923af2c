// Which leg gives up its slot: for a more urgent class, for another user's share, or for its own
// user's or team's limit.

#include <algorithm>
#include <tuple>

#include "core/schedule/scheduler.hpp"

namespace tazuna {
namespace {

// It looks at every user who waits, so not at each event.
constexpr Duration share_check_period = std::chrono::milliseconds(250);

}  // namespace

bool Scheduler::is_safe(const Entry& leg, Time now) {
  return leg.preemption_cost == PreemptionCost::reply ||
         (leg.protected_until &&
          (now < leg.protected_until || leg.preemption_cost != PreemptionCost::nothing));
}

// Of that class's legs that `rank_of` gives a rank, the one with the lowest, and of those the
// cheapest.
template <typename Rank>
std::optional<TurnId> Scheduler::victim_for(const Entry& turn, Priority priority, Time now,
                                            Rank rank_of) const {
  std::optional<std::tuple<int, bool, bool, Duration, Tokens, TurnId>> cheapest;
  for (const EngineId id : turn.slot_request.engines) {
    const EngineState& engine = engines_[id];
    // An engine that has just failed has fewer slots than legs, and must not be given another.
    if (engine.busy != engine.slots || awaits_calm(engine, turn, now)) continue;
    for (const TurnId running : engine.lanes[priority].running) {
      const Entry& leg = turns_.at(running);
      const std::optional<int> rank = is_safe(leg, now) ? std::nullopt : rank_of(leg);
      if (!rank) continue;
      const std::tuple cost(
          *rank, leg.preemption_cost != PreemptionCost::nothing, id != turn.slot_request.preferred,
          leg.reading.cost_of_preemption(leg.context_tokens, engine.reading_speed, now),
          leg.context_tokens, running);
      cheapest = std::min(cost, cheapest.value_or(cost));
    }
  }
  return cheapest ? std::optional(std::get<TurnId>(*cheapest)) : std::nullopt;
}

void Scheduler::preempt(TurnId victim, Time now) {
  Entry& loser = turns_.at(victim);
  if (!loser.gained || loser.preemption_cost != PreemptionCost::nothing) {
    loser.thwarted = loser.thwarted.value_or(now);
  }
  loser.reading.on_preemption(now);
  leave(victim);
}

Scheduler::Assignment Scheduler::replace(TurnId victim, TurnId winner, Time now) {
  const EngineId freed = *turns_.at(victim).engine;
  preempt(victim, now);
  start(winner, freed, false, now);
  return {winner, freed, victim};
}

std::optional<Scheduler::Assignment> Scheduler::preempt_for(Priority priority, Time now) {
  for (const EngineState& engine : engines_) {
    const auto first = engine.lanes[priority].queue.first();
    // The lowest class first, since a higher one would preempt that in turn.
    for (const Priority lower : {Priority::batch, Priority::normal}) {
      if (!first || !is_more_urgent(priority, lower)) break;
      const auto victim =
          victim_for(turns_.at(*first), lower, now, [](const Entry&) { return std::optional(0); });
      if (victim) return replace(*victim, *first, now);
    }
  }
  return std::nullopt;
}

std::optional<Scheduler::Assignment> Scheduler::even_out_shares(Time now) {
  if (now < next_share_check_) return std::nullopt;
  for (const EngineState& engine : engines_) {
    for (const Priority priority : priorities) {
      if (auto decision = even_out_shares(engine.lanes[priority], priority, now)) return decision;
    }
  }
  next_share_check_ = now + share_check_period;
  return std::nullopt;
}

std::optional<Scheduler::Assignment> Scheduler::even_out_shares(const Lane& lane, Priority priority,
                                                                Time now) {
  if (lane.running.empty()) return std::nullopt;
  // Most turns that wait could use the same engines, so the legs there are counted once.
  std::map<std::vector<EngineId>, Holdings> holdings;
  for (const TurnId id : lane.queue.firsts()) {
    const Entry& turn = turns_.at(id);
    const Duration waited = now - turn.waits_since;
    if (waited < max_wait_for_share) continue;
    const std::vector<EngineId>& engines = turn.slot_request.engines;
    if (!holdings.contains(engines)) holdings.emplace(engines, holdings_on(engines, priority));
    const Holdings& held = holdings.at(engines);
    const int own = held.legs.contains(turn.user) ? held.legs.at(turn.user) : 0;

    // Batch is in no hurry, so even shares are not worth reading prompts again. It is enough that
    // no user holds every slot.
    const bool is_kept_out = own == 0 && held.most >= held.slots;
    if (priority == Priority::batch && !is_kept_out) continue;
    // A turn that has begun cannot time out.
    const bool takes_any_slot = own == 0 && turn.place.is_new && priority != Priority::batch &&
                                waited >= max_wait_for_any_slot;
    if (held.most < own + 2 && !takes_any_slot) continue;
    const auto victim = victim_for(turn, priority, now, [&](const Entry& leg) {
      const int theirs = held.legs.at(leg.user);
      const bool has_had_its_time = takes_any_slot &&
                                    leg.preemption_cost == PreemptionCost::nothing &&
                                    now - leg.reading.started_at() >= max_wait_for_any_slot;
      return theirs >= own + 2 || has_had_its_time ? std::optional(-theirs) : std::nullopt;
    });
    if (victim) return replace(*victim, id, now);
  }
  return std::nullopt;
}

Scheduler::Holdings Scheduler::holdings_on(const std::vector<EngineId>& engines,
                                           Priority priority) const {
  Holdings holdings;
  for (const EngineId engine : engines) {
    holdings.slots += engines_[engine].slots;
    for (const TurnId id : engines_[engine].lanes[priority].running) {
      holdings.most = std::max(holdings.most, ++holdings.legs[turns_.at(id).user]);
    }
  }
  return holdings;
}

std::optional<TurnId> Scheduler::enforce_user_limits(Time now) {
  now_ = now;
  for (const UserId user : users_over_limit_) {
    const UserSlots& slots = users_[user].slots;
    const Priority priority = *slots.class_over_limit();
    // A limit that was lowered, or leased to another gateway, is worth no lost work.
    const bool may_lose_work = slots.waiting_before(priority) > 0;
    std::optional<std::tuple<bool, Tokens, TurnId>> cheapest;
    for (const EngineState& engine : engines_) {
      for (const TurnId id : engine.lanes[priority].running) {
        const Entry& leg = turns_.at(id);
        const bool loses_work = leg.preemption_cost != PreemptionCost::nothing;
        const bool is_theirs = leg.user == user || users_[leg.user].team == user;
        if (!is_theirs || is_safe(leg, now) || (loses_work && !may_lose_work)) continue;
        const std::tuple cost(loses_work, leg.context_tokens, id);
        cheapest = std::min(cost, cheapest.value_or(cost));
      }
    }
    if (!cheapest) continue;
    preempt(std::get<TurnId>(*cheapest), now);
    return std::get<TurnId>(*cheapest);
  }
  return std::nullopt;
}

}  // namespace tazuna
