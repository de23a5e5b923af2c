// The limits.concurrent of users and teams, and this gateway's leases of them.

#include <algorithm>
#include <utility>

#include "core/schedule/scheduler.hpp"

namespace tazuna {

UserId Scheduler::id_of(const std::string& account) {
  const auto [found, is_new] = user_ids_.emplace(account, users_.size());
  if (is_new) users_.emplace_back();
  return found->second;
}

// A user's limit and team are those of their latest turn.
UserId Scheduler::enrol(const Ticket& ticket) {
  const UserId id = id_of(ticket.user);
  std::optional<UserId> team;
  if (ticket.team_max_concurrent) {
    team = id_of(ticket.team);
    users_[*team].max_concurrent = ticket.team_max_concurrent;
    if (!users_[*team].members) users_[*team].members.emplace();
  }
  User& user = users_[id];
  if (user.max_concurrent == ticket.max_concurrent && !user.team && !team) return id;

  user.max_concurrent = ticket.max_concurrent;
  if (const auto earlier = std::exchange(user.team, team); earlier && earlier != team) {
    users_[*earlier].members->erase(id);
    apply_team_limit(*earlier);
  }
  apply_limit(id);
  return id;
}

std::vector<UserId> Scheduler::with_team(UserId id) const {
  const std::optional<UserId> team = users_[id].team;
  return team ? std::vector{id, *team} : std::vector{id};
}

// A turn whose engines are all down must not keep a place from turns that could run.
void Scheduler::count_as_waiting(Entry& turn) {
  const bool counts = std::ranges::any_of(turn.slot_request.engines,
                                          [&](EngineId id) { return engines_[id].is_up; });
  if (std::exchange(turn.counts_as_waiting, counts) == counts) return;
  users_[turn.user].slots.waiting[turn.priority] += counts ? 1 : -1;
  if (users_[turn.user].is_limited()) apply_limit(turn.user);
}

void Scheduler::apply_limit(UserId id) {
  const User& user = users_[id];
  if (user.members) {
    apply_team_limit(id);
    return;
  }
  update_limit(id);
  if (!user.team) {
    pause_past_limits(id);
    return;
  }
  std::set<UserId>& members = *users_[*user.team].members;
  if (user.slots.is_idle()) {
    members.erase(id);
  } else {
    members.insert(id);
  }
  apply_team_limit(*user.team);
}

// A turn that its own user's limit holds back does not count, so it keeps no teammate waiting.
void Scheduler::apply_team_limit(UserId id) {
  User& team = users_[id];
  team.slots = {};
  for (const UserId member : *team.members) {
    for (const Priority priority : priorities) {
      team.slots.running[priority] += users_[member].slots.running[priority];
      team.slots.waiting[priority] += users_[member].slots.startable(priority);
    }
  }
  update_limit(id);
  for (const UserId member : *team.members) pause_past_limits(member);
}

void Scheduler::update_limit(UserId id) {
  User& user = users_[id];
  user.slots.limit = user.max_concurrent;
  if (user.max_concurrent && uses_user_leases_) {
    user.slots.limit = std::min(*user.max_concurrent, user.lease);
  }
  if (user.slots.class_over_limit()) {
    users_over_limit_.insert(id);
  } else {
    users_over_limit_.erase(id);
  }
}

void Scheduler::pause_past_limits(UserId id) {
  const User& user = users_[id];
  for (const Priority priority : priorities) {
    const bool may_start = user.slots.may_start(priority) &&
                           (!user.team || users_[*user.team].slots.may_start(priority));
    for (EngineState& engine : engines_) engine.lanes[priority].queue.set_paused(id, !may_start);
  }
}

WaitCause Scheduler::cause_of_wait(TurnId id) const {
  const Entry& turn = turns_.at(id);
  // A lease that has yet to come does not make it a matter of the limit.
  const auto is_at_limit = [&](UserId whose) {
    const User& user = users_[whose];
    const int elsewhere = uses_user_leases_ ? user.held_by_others : 0;
    const int taken =
        user.slots.all_running() + user.slots.waiting_before(turn.priority) + elsewhere;
    return user.max_concurrent && taken >= *user.max_concurrent;
  };
  if (is_at_limit(turn.user)) return WaitCause::user_limit;
  const std::optional<UserId> team = users_[turn.user].team;
  return team && is_at_limit(*team) ? WaitCause::team_limit : WaitCause::slot;
}

void Scheduler::use_user_leases(bool uses) {
  if (uses_user_leases_ == uses) return;
  uses_user_leases_ = uses;
  for (const auto& [name, id] : user_ids_) apply_limit(id);
}

void Scheduler::set_user_lease(const std::string& user, int legs, int held_by_others) {
  const UserId id = user_ids_.at(user);
  users_[id].lease = legs;
  users_[id].held_by_others = held_by_others;
  apply_limit(id);
}

std::vector<UserDemand> Scheduler::renew_user_demands() {
  std::map<UserId, Demand> demands;
  std::map<UserId, int> turns_by_user;
  for (const auto& [id, turn] : turns_) {
    const User& user = users_[turn.user];
    const auto add_to = [&](Demand& demand) {
      ++demand.turns[turn.priority];
      demand.first = std::min(id, demand.first.value_or(id));
    };
    if (user.max_concurrent) add_to(demands[turn.user]);
    // A team needs no lease for turns that their own user's limit holds back.
    if (user.team && ++turns_by_user[turn.user] <= user.max_concurrent.value_or(INT32_MAX)) {
      add_to(demands[*user.team]);
    }
  }
  std::vector<UserDemand> all;
  for (const auto& [name, id] : user_ids_) {
    const User& user = users_[id];
    if (demands.contains(id)) {
      all.push_back({name, *user.max_concurrent, std::max(user.lease, user.slots.all_running()),
                     demands.at(id)});
    } else if (user.lease > 0 || user.held_by_others > 0) {
      set_user_lease(name, 0);
    }
  }
  return all;
}

}  // namespace tazuna
