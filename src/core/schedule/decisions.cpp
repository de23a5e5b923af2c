// Which turn gets a slot next, and which gives one up.

#include <algorithm>
#include <tuple>

#include "core/schedule/scheduler.hpp"

namespace tazuna {

std::optional<Scheduler::Assignment> Scheduler::decide(Time now) {
  note_time(now);
  if (auto decision = feed_starved(now)) return decision;
  for (const Priority priority : priorities) {
    if (auto decision = fill_free_slot(priority, now)) return decision;
    if (auto decision = preempt_for(priority, now)) return decision;
  }
  return std::nullopt;
}

void Scheduler::note_time(Time now) {
  for (EngineState& engine : engines_) {
    while (!engine.holds.empty() && engine.holds.front().until <= now) engine.holds.pop_front();
    for (Lane& lane : engine.lanes) {
      const bool waits = engine.slots > 0 && lane.queue.first();
      lane.stuck_since = waits ? std::optional(lane.stuck_since.value_or(now)) : std::nullopt;
    }
  }
}

std::optional<Scheduler::Assignment> Scheduler::feed_starved(Time now) {
  for (EngineId id = 0; id < engines_.size(); ++id) {
    if (engines_[id].busy >= engines_[id].slots) continue;
    // The lowest first: its turn comes up least often, and feeding it restarts its clock.
    for (const Priority priority : {Priority::batch, Priority::normal}) {
      const Lane& lane = engines_[id].lanes[priority];
      if (lane.running.empty() && now - lane.stuck_since.value_or(now) >= max_starvation) {
        return start(*lane.queue.first(), id, true, now);
      }
    }
  }
  return std::nullopt;
}

std::optional<Scheduler::Assignment> Scheduler::fill_free_slot(Priority priority, Time now) {
  for (const EngineState& engine : engines_) {
    const auto first = engine.lanes[priority].queue.first();
    if (first && has_room(engine, priority)) {
      return start(*first, best_with_room(turns_.at(*first)), false, now);
    }
  }
  return std::nullopt;
}

std::optional<Scheduler::Assignment> Scheduler::preempt_for(Priority priority, Time now) {
  for (const EngineState& engine : engines_) {
    const auto first = engine.lanes[priority].queue.first();
    const auto victim = first ? victim_for(turns_.at(*first), now) : std::nullopt;
    if (!victim) continue;

    Entry& loser = turns_.at(*victim);
    const EngineId freed = *loser.engine;
    if (!loser.gained || loser.preemption_cost != PreemptionCost::nothing) {
      loser.thwarted = loser.thwarted.value_or(now);
    }
    leave(*victim);
    start(*first, freed, false, now);
    return Assignment{*first, freed, victim};
  }
  return std::nullopt;
}

bool Scheduler::has_room(const EngineState& engine, Priority priority) {
  return engine.busy + (priority == Priority::batch ? std::ssize(engine.holds) : 0) < engine.slots;
}

EngineId Scheduler::best_with_room(const Entry& turn) const {
  return std::ranges::min(turn.slot_request.engines, {}, [&](EngineId id) {
    const EngineState& engine = engines_[id];
    return std::tuple(!has_room(engine, turn.priority), id != turn.slot_request.preferred,
                      static_cast<double>(engine.busy) / std::max(engine.slots, 1));
  });
}

std::optional<TurnId> Scheduler::victim_for(const Entry& turn, Time now) const {
  const auto is_safe = [&](const Entry& leg) {
    return leg.preemption_cost == PreemptionCost::reply ||
           (leg.protected_until &&
            (now < leg.protected_until || leg.preemption_cost != PreemptionCost::nothing));
  };
  const auto cost = [&](const Entry& leg) {
    return std::tuple(leg.priority != Priority::batch,
                      leg.preemption_cost != PreemptionCost::nothing,
                      leg.engine != turn.slot_request.preferred, leg.context_tokens);
  };

  const Entry* cheapest = nullptr;
  for (const EngineId id : turn.slot_request.engines) {
    // An engine that has just failed has fewer slots than legs, and must not be given another.
    if (engines_[id].busy != engines_[id].slots) continue;
    for (const Priority priority : priorities) {
      if (!is_more_urgent(turn.priority, priority)) continue;
      for (const TurnId running : engines_[id].lanes[priority].running) {
        const Entry& leg = turns_.at(running);
        if (!is_safe(leg) && (cheapest == nullptr || cost(leg) < cost(*cheapest))) cheapest = &leg;
      }
    }
  }
  return cheapest ? std::optional(cheapest->place.turn) : std::nullopt;
}

}  // namespace tazuna
