#include "gateway/fleet/queue.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace tazuna {
namespace {

// The scheduler's time limits run out with no event to say so.
constexpr Duration tick_period = std::chrono::milliseconds(50);

Ticket ticket_for(const LiveTurn& live) {
  const Plan& plan = live.turn->plan();
  // A user's internal turns count as another user's, whom nothing limits.
  const bool is_internal = live.kind != TurnKind::client;
  const std::optional<TeamLimits>& team = live.owner.limits.team;
  return {.user = is_internal ? live.owner.account + '\0' : live.owner.account,
          .priority = plan.priority,
          .max_concurrent = is_internal ? std::nullopt : live.owner.limits.concurrent,
          .prompt_tokens = live.prompt.estimated_tokens(),
          .expected_tokens = plan.expected_tokens,
          .team = team ? account_of_team(team->name) : "",
          .team_max_concurrent = team && !is_internal ? team->concurrent : std::nullopt};
}

Error queue_full() {
  return {ErrorCode::queue_full,
          "The queue is full, and this request had to make room. Send it again shortly; the "
          "operator can raise queue.max_waiting and queue.max_waiting_bytes."};
}

}  // namespace

Queue::Entry::Entry(Queue& queue, LiveTurn& live)
    : queue_(queue), live_(live), id_(queue.scheduler_.add(ticket_for(live), queue.clock_.now())) {
  queue_.turns_[id_] = &live;
}

Queue::Entry::~Entry() {
  queue_.turns_.erase(id_);
  queue_.room_.leave(id_);
  queue_.scheduler_.remove(id_);
  queue_.note_demand(live_);
  queue_.dispatch();
}

void Queue::Entry::wait(SlotRequest slot_request) {
  if (!std::exchange(has_waited_, true) && live_.kind == TurnKind::client) {
    queue_.room_.enter(id_, live_.owner.account, live_.turn->plan().priority, live_.prompt.bytes());
  }
  queue_.scheduler_.wait(id_, std::move(slot_request));
  queue_.dispatch();
  if (is_waiting()) queue_.note_demand(live_);
}

void Queue::Entry::release() {
  hand_over();
  queue_.dispatch();
}

void Queue::Entry::report(const LegProgress& progress) {
  queue_.scheduler_.report(id_, progress, queue_.clock_.now());
}

void Queue::Entry::expect_next_round() {
  queue_.scheduler_.expect_next_round(id_, queue_.clock_.now());
}

Queue::Queue(net::Loop& loop)
    : clock_(loop.clock()),
      scheduler_(0),
      room_({}),
      tick_(std::in_place, loop, [this] { dispatch(); }) {}

void Queue::configure(const QueueSettings& settings, std::size_t engine_count) {
  scheduler_.set_engine_count(engine_count);
  room_.set_limit({settings.max_waiting, settings.max_waiting_bytes});
  wake_all();
}

void Queue::on_engine_change(EngineId engine, int slots, bool is_up) {
  scheduler_.set_slots(engine, slots, is_up);
  dispatch();
  wake_all();
}

void Queue::claim(EngineId engine, Lease& lease) const {
  fill_in(scheduler_.demand(engine, clock_.now()), lease);
}

void Queue::fill_in(const Demand& demand, Lease& lease) const {
  lease.wanted = demand.turns;
  lease.oldest_turn = demand.first ? turns_.at(*demand.first)->owner.id : "";
}

void Queue::note_demand(const LiveTurn& live) const {
  if (on_user_demand_ && live.kind == TurnKind::client && live.owner.limits.has_concurrent())
    on_user_demand_();
}

void Queue::use_user_leases(bool uses) {
  scheduler_.use_user_leases(uses);
  dispatch();
}

ByName<Lease> Queue::claim_for_users() {
  ByName<Lease> leases;
  for (const UserDemand& user : scheduler_.renew_user_demands()) {
    Lease& lease = leases[user.user];
    lease.held = user.held;
    lease.capacity = user.max_concurrent;
    fill_in(user.demand, lease);
  }
  return leases;
}

void Queue::set_user_lease(const std::string& user, int legs, int held_by_others) {
  scheduler_.set_user_lease(user, legs, held_by_others);
  dispatch();
}

void Queue::shrink_to(EngineId engine, int legs) {
  if (busy(engine) <= legs) return;
  std::set<std::pair<Priority, TurnId>, std::greater<>> victims;
  for (const auto& [id, live] : turns_) {
    const Turn& turn = *live->turn;
    if (scheduler_.engine_of(id) == engine && turn.is_generating() &&
        turn.preemption_cost() == PreemptionCost::nothing &&
        !scheduler_.is_protected(id, clock_.now())) {
      victims.emplace(turn.plan().priority, id);
    }
  }
  for (const auto& [priority, id] : victims) {
    if (busy(engine) <= legs) break;
    scheduler_.wait(id, {});
    turns_.at(id)->preempt();
  }
}

void Queue::move_off(EngineId engine, const std::function<bool(EngineId)>& is_up) {
  for (const auto& [id, live] : turns_) {
    if (scheduler_.engine_of(id) == engine &&
        live->turn->preemption_cost() != PreemptionCost::reply &&
        std::ranges::any_of(live->usable_engines, is_up)) {
      scheduler_.wait(id, {});
      live->preempt();
    }
  }
}

std::vector<const LiveTurn*> Queue::waiting_in_order() const {
  std::vector<const LiveTurn*> waiting;
  for (const TurnId id : scheduler_.waiting_in_order()) waiting.push_back(turns_.at(id));
  return waiting;
}

// A turn is not woken when, say, its user's other turn ends and it goes on waiting for a slot.
void Queue::note_causes_of_waits() {
  if (clock_.now() - causes_noted_at_ < tick_period) return;
  causes_noted_at_ = clock_.now();
  for (const auto& [id, live] : turns_) {
    const std::optional<WaitCause> cause = live->waits.cause();
    if (cause && !is_outage(*cause) && scheduler_.is_waiting(id)) {
      live->wait_for(scheduler_.cause_of_wait(id));
    }
  }
}

void Queue::wake_all() {
  for (const auto& [id, live] : turns_) live->legs_wake.notify();
}

void Queue::dispatch() {
  while (const auto id = scheduler_.enforce_user_limits(clock_.now())) turns_.at(*id)->preempt();
  while (const auto decision = scheduler_.decide(clock_.now())) {
    // The loser's socket closes here, before the winner wakes.
    if (decision->preempted) turns_.at(*decision->preempted)->preempt();
    room_.leave(decision->turn);
    turns_.at(decision->turn)->legs_wake.notify();
  }
  while (const auto id = room_.shed()) {
    scheduler_.wait(*id, {});
    turns_.at(*id)->fail(queue_full());
  }
  if (!tick_ || !scheduler_.has_waiting()) return;
  tick_->set(tick_period);
  note_causes_of_waits();
}

}  // namespace tazuna
