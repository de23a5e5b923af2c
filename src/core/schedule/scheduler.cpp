#include "core/schedule/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "base/util/ensure.hpp"

namespace tazuna {
namespace {

// How many tokens of a prompt a slot reads in the time that it writes one.
constexpr Tokens prompt_tokens_per_token = 200;
constexpr Duration wait_worth_one_token = std::chrono::milliseconds(500);
constexpr Time until_first_token = Time::max();

}  // namespace

void Scheduler::set_engine_count(std::size_t count) {
  engines_.resize(count);
  for (const auto& [name, id] : user_ids_) apply_limit(id);
}

void Scheduler::set_slots(EngineId engine, int slots, bool is_up) {
  engines_[engine].slots = slots;
  const bool was_up = std::exchange(engines_[engine].is_up, is_up || slots > 0);
  if (was_up == engines_[engine].is_up) return;
  for (auto& [id, turn] : turns_) {
    if (is_waiting(id)) count_as_waiting(turn);
  }
}

TurnId Scheduler::add(const Ticket& ticket, Time now) {
  now_ = now;
  // All turns age alike, so a later arrival is the same as a larger size.
  const Tokens aged_size = ticket.expected_tokens +
                           (ticket.prompt_tokens / prompt_tokens_per_token) +
                           (now / wait_worth_one_token);
  const TurnId id = ++last_id_;
  turns_[id] = {.user = enrol(ticket),
                .priority = ticket.priority,
                .context_tokens = ticket.prompt_tokens,
                .place = {.aged_size = aged_size, .turn = id}};
  return id;
}

void Scheduler::wait(TurnId id, SlotRequest slot_request) {
  Entry& turn = turns_.at(id);
  if (!is_waiting(id)) turn.waits_since = now_;
  leave(id);
  turn.place.rank = -slot_request.urgency;
  turn.slot_request = std::move(slot_request);
  for (const EngineId engine : turn.slot_request.engines) {
    engines_[engine].lanes[turn.priority].queue.insert(turn.user, turn.place);
  }
  if (is_waiting(id)) count_as_waiting(turn);
}

void Scheduler::remove(TurnId id) {
  // A turn that ends is progress for its class, whatever it had at stake.
  if (const Entry& turn = turns_.at(id); turn.engine) {
    engines_[*turn.engine].lanes[turn.priority].stuck_since.reset();
  }
  leave(id);
  turns_.erase(id);
}

void Scheduler::report(TurnId id, const LegProgress& progress, Time now) {
  Entry& turn = turns_.at(id);
  if (!turn.engine) return;
  turn.preemption_cost = progress.preemption_cost;
  if (progress.tokens == 0) return;

  Lane& lane = engines_[*turn.engine].lanes[turn.priority];
  lane.queue.charge(turn.user, progress.tokens);
  if (const auto time = turn.reading.on_tokens(turn.context_tokens, now)) {
    engines_[*turn.engine].reading_speed.add(turn.context_tokens, *time);
  }
  turn.context_tokens += progress.tokens;
  if (turn.protected_until == until_first_token)
    turn.protected_until = now + turn.reading.protected_stretch();
  if (!progress.got_further || turn.preemption_cost != PreemptionCost::nothing) return;

  turn.gained = true;
  turn.thwarted.reset();
  if (lane.stuck_since) lane.stuck_since = now;
  if (turn.protected_until <= now) turn.protected_until.reset();
}

void Scheduler::expect_next_round(TurnId id, Time now) {
  const Entry& turn = turns_.at(id);
  if (!turn.engine || turn.priority != Priority::interactive) return;
  EngineState& engine = engines_[*turn.engine];
  if (std::ssize(engine.holds) >= engine.slots && !engine.holds.empty()) engine.holds.pop_front();
  engine.holds.push_back({turn.user, now + next_round_hold});
}

Scheduler::Assignment Scheduler::start(TurnId id, EngineId engine_id, bool starved, Time now) {
  leave(id);
  Entry& turn = turns_.at(id);
  EngineState& engine = engines_[engine_id];
  Lane& lane = engine.lanes[turn.priority];

  turn.place.is_new = false;
  lane.queue.charge(turn.user, 1 + (turn.context_tokens / prompt_tokens_per_token));
  if (const auto hold = std::ranges::find(engine.holds, turn.user, &Hold::user);
      hold != engine.holds.end() && turn.priority == Priority::interactive) {
    engine.holds.erase(hold);
  }
  if (starved) lane.stuck_since = now;
  // In a tool loop's pause it first tries its luck unprotected, which costs the loop nothing.
  const bool found_no_calm =
      turn.reading.calm_needed() > Duration() && now - turn.waits_since >= max_starvation;
  if ((starved && has_room(engine, turn.priority)) || found_no_calm ||
      now - turn.thwarted.value_or(now) >= max_starvation) {
    turn.protected_until = until_first_token;
  }

  turn.engine = engine_id;
  const bool is_new = lane.running.insert(id).second;
  ensure(is_new, "a turn holds one slot at most");
  if (++engine.busy >= engine.slots) lane.filled_at = now;
  turn.reading.on_start(now);
  User& user = users_[turn.user];
  ++user.slots.running[turn.priority];
  if (user.is_limited()) apply_limit(turn.user);
  return {id, engine_id};
}

void Scheduler::leave(TurnId id) {
  Entry& turn = turns_.at(id);
  User& user = users_[turn.user];
  if (std::exchange(turn.counts_as_waiting, false)) --user.slots.waiting[turn.priority];
  for (const EngineId engine : std::exchange(turn.slot_request, {}).engines) {
    engines_[engine].lanes[turn.priority].queue.erase(turn.user, turn.place);
  }
  if (turn.engine) {
    EngineState& engine = engines_[*std::exchange(turn.engine, {})];
    engine.lanes[turn.priority].running.erase(id);
    ensure(engine.busy > 0, "only a slot that was taken is given back");
    --engine.busy;
    --user.slots.running[turn.priority];
    turn.preemption_cost = PreemptionCost::nothing;
    turn.gained = false;
    turn.protected_until.reset();
  }
  if (user.is_limited()) apply_limit(turn.user);
}

bool Scheduler::holds_up_others(TurnId id) const {
  const Entry& turn = turns_.at(id);
  return turn.engine && std::ranges::any_of(priorities, [&](Priority priority) {
           return !is_more_urgent(turn.priority, priority) &&
                  engines_[*turn.engine].lanes[priority].queue.first();
         });
}

Demand Scheduler::demand(EngineId engine, Time now) const {
  std::vector<std::pair<Priority, TurnId>> wanting;
  for (const auto& [id, turn] : turns_) {
    if (turn.engine == engine || std::ranges::count(turn.slot_request.engines, engine) > 0) {
      const Lane& lane = engines_[engine].lanes[turn.priority];
      const bool starves =
          turn.protected_until > now || (is_starving(lane, now) && lane.queue.first() == id);
      wanting.emplace_back(starves ? Priority::interactive : turn.priority, id);
    }
  }
  std::ranges::sort(wanting);
  Demand demand;
  std::unordered_map<UserId, int> starting;
  for (const auto& [priority, id] : wanting) {
    const Entry& turn = turns_.at(id);
    const auto is_past_limit = [&](UserId user) {
      const UserSlots& slots = users_[user].slots;
      return slots.limit && slots.all_running() + ++starting[user] > slots.limit;
    };
    if (!turn.engine && std::ranges::any_of(with_team(turn.user), is_past_limit)) continue;
    ++demand.turns[priority];
    demand.first = demand.first.value_or(id);
  }
  return demand;
}

bool Scheduler::has_waiting() const {
  return std::ranges::any_of(engines_, [](const EngineState& engine) {
    return std::ranges::any_of(engine.lanes, [](const Lane& lane) { return !lane.queue.empty(); });
  });
}

bool Scheduler::is_quiet() const {
  return turns_.empty() && !has_waiting() &&
         std::ranges::all_of(engines_, [](const EngineState& it) { return it.busy == 0; }) &&
         std::ranges::all_of(users_, [](const User& it) { return it.slots.is_idle(); });
}

}  // namespace tazuna
