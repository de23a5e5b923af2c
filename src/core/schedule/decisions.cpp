// Which turn gets a slot next.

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
  return even_out_shares(now);
}

void Scheduler::note_time(Time now) {
  now_ = now;
  for (EngineState& engine : engines_) {
    while (!engine.holds.empty() && engine.holds.front().until <= now) engine.holds.pop_front();
    for (Lane& lane : engine.lanes) {
      const bool waits = engine.is_up && lane.queue.first();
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
      if (is_starving(lane, now)) {
        return start(*lane.queue.first(), id, true, now);
      }
    }
  }
  return std::nullopt;
}

std::optional<Scheduler::Assignment> Scheduler::fill_free_slot(Priority priority, Time now) {
  for (const EngineState& engine : engines_) {
    const auto first = engine.lanes[priority].queue.first();
    if (first && has_room(engine, priority) && !awaits_calm(engine, turns_.at(*first), now)) {
      return start(*first, best_with_room(turns_.at(*first), now), false, now);
    }
  }
  return std::nullopt;
}

// Users take turns, the least served first. How long each leg will run is not known.
std::vector<TurnId> Scheduler::waiting_in_order() const {
  std::map<std::pair<UserId, Priority>, std::set<FairQueue::Place>> places;
  for (const auto& [id, turn] : turns_) {
    if (is_waiting(id)) places[{turn.user, turn.priority}].insert(turn.place);
  }
  std::set<std::tuple<bool, Priority, int, int, Tokens, FairQueue::Place>> ordered;
  for (const auto& [whose, own] : places) {
    const auto [user, priority] = whose;
    int round = 0;
    for (const FairQueue::Place& place : own) {
      const EngineState& engine = engines_[turns_.at(place.turn).slot_request.engines.front()];
      const bool is_held_back = cause_of_wait(place.turn) != WaitCause::slot;
      ordered.emplace(is_held_back, priority, place.rank, round++,
                      engine.lanes[priority].queue.served(user), place);
    }
  }
  std::vector<TurnId> ids;
  ids.reserve(ordered.size());
  for (const auto& it : ordered) ids.push_back(std::get<FairQueue::Place>(it).turn);
  return ids;
}

bool Scheduler::is_starving(const Lane& lane, Time now) {
  return lane.running.empty() && now - lane.stuck_since.value_or(now) >= max_starvation;
}

// In the last slot it would likely be preempted again before it had read its prompt.
bool Scheduler::awaits_calm(const EngineState& engine, const Entry& turn, Time now) {
  if (turn.reading.calm_needed() == Duration() || engine.busy + 1 < engine.slots) return false;
  if (now - turn.waits_since >= max_starvation) return false;
  return std::ranges::any_of(priorities, [&](Priority other) {
    const std::optional<Time> filled_at = engine.lanes[other].filled_at;
    return is_more_urgent(other, turn.priority) && filled_at &&
           now < *filled_at + turn.reading.calm_needed();
  });
}

bool Scheduler::has_room(const EngineState& engine, Priority priority) {
  return engine.busy + (priority == Priority::batch ? std::ssize(engine.holds) : 0) < engine.slots;
}

EngineId Scheduler::best_with_room(const Entry& turn, Time now) const {
  return std::ranges::min(turn.slot_request.engines, {}, [&](EngineId id) {
    const EngineState& engine = engines_[id];
    return std::tuple(!has_room(engine, turn.priority), awaits_calm(engine, turn, now),
                      id != turn.slot_request.preferred,
                      static_cast<double>(engine.busy) / std::max(engine.slots, 1));
  });
}

}  // namespace tazuna
