#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/chat/priority.hpp"
#include "base/chat/waits.hpp"
#include "core/schedule/fair_queue.hpp"
#include "core/schedule/reading_times.hpp"
#include "core/schedule/user_slots.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

using EngineId = std::size_t;
using Time = Duration;  // since any fixed moment

inline constexpr Duration max_starvation = std::chrono::seconds(60);
// How long a turn waits before another user of its class must yield a slot: one who holds at least
// two more, and, if its own user holds none, anyone.
inline constexpr Duration max_wait_for_share = std::chrono::seconds(3);
inline constexpr Duration max_wait_for_any_slot = std::chrono::seconds(30);
inline constexpr Duration next_round_hold = std::chrono::seconds(2);

// What decides a turn's place, for all its life.
struct Ticket {
  std::string user;
  Priority priority = Priority::normal;
  std::optional<int> max_concurrent = {};
  Tokens prompt_tokens = 0;
  Tokens expected_tokens = 0;  // of output
  std::string team = {};       // its account, if it has limits.concurrent
  std::optional<int> team_max_concurrent = {};
};

// Where a turn's next leg could run.
struct SlotRequest {
  std::vector<EngineId> engines;
  std::optional<EngineId> preferred = {};  // it holds the prompt's prefix
  int urgency = 0;                         // above 0, it goes before the rest of its class

  bool operator==(const SlotRequest&) const = default;
};

// What a leg did since its last report.
struct LegProgress {
  Tokens tokens = 0;
  bool got_further = true;  // than the turn has ever been
  PreemptionCost preemption_cost = PreemptionCost::nothing;
};

// The turns that run on an engine, or could start there.
struct Demand {
  ByPriority<int> turns = {};
  std::optional<TurnId> first = {};  // the oldest of the most urgent class
};

// The turns of a user or a team that has limits.concurrent.
struct UserDemand {
  std::string user;
  int max_concurrent = 0;
  int held = 0;  // the most legs that they may have on this gateway now
  Demand demand = {};
};

// Shares out the engines' slots: by class, then fairly between users, then by size with ageing.
// docs/scheduling.md has the rules. The calls that each leg makes do not walk the waiting turns.
class Scheduler {
 public:
  struct Assignment {
    TurnId turn;
    EngineId engine;
    std::optional<TurnId> preempted = {};  // it has lost this slot, and must wait() again

    bool operator==(const Assignment&) const = default;
  };

  explicit Scheduler(std::size_t engine_count) : engines_(engine_count) {}

  // Engines are only ever added.
  void set_engine_count(std::size_t count);
  int busy(EngineId engine) const { return engines_[engine].busy; }
  int legs_of(const std::string& user) const {
    const auto found = user_ids_.find(user);
    return found == user_ids_.end() ? 0 : users_[found->second].slots.all_running();
  }
  // It takes time in the number of turns. A turn that starves counts as interactive.
  Demand demand(EngineId engine, Time now) const;
  // An engine that is down has none. One that `is_up` has none if other gateways hold them all.
  void set_slots(EngineId engine, int slots, bool is_up = false);

  // Where gateways share limits.concurrent, a user runs only as many legs as this one has leased.
  void use_user_leases(bool uses);
  void set_user_lease(const std::string& user, int legs, int held_by_others = 0);
  // For a renewal. It ends the leases of the users who have no turn, and leaves them out.
  std::vector<UserDemand> renew_user_demands();

  TurnId add(const Ticket& ticket, Time now);
  // These two first give up the slot or the place that the turn has.
  void wait(TurnId id, SlotRequest slot_request);
  void remove(TurnId id);

  // These two do nothing for a turn that has no slot.
  void report(TurnId id, const LegProgress& progress, Time now);
  void expect_next_round(TurnId id, Time now);

  // Call it until it has nothing: after any change, and now and then while turns wait.
  std::optional<Assignment> decide(Time now);
  // Likewise, and first: a turn that has lost its slot to its own user's limit, and must wait()
  // again.
  std::optional<TurnId> enforce_user_limits(Time now);
  bool is_protected(TurnId id, Time now) const { return is_safe(turns_.at(id), now); }

  std::optional<EngineId> engine_of(TurnId id) const { return turns_.at(id).engine; }
  bool is_waiting(TurnId id) const { return !turns_.at(id).slot_request.engines.empty(); }
  // Whether a turn of its class or a higher one waits for the engine that it is on.
  bool holds_up_others(TurnId id) const;
  // Of a turn that waits: a slot, or a limit on its user or team.
  WaitCause cause_of_wait(TurnId id) const;
  // The turns that wait, in the order in which they would start if nothing else changed.
  std::vector<TurnId> waiting_in_order() const;
  bool has_waiting() const;
  bool is_quiet() const;

 private:
  struct Entry {
    UserId user = 0;
    Priority priority = Priority::normal;
    Tokens context_tokens = 0;  // what a preemption may have to compute again
    FairQueue::Place place = {};
    SlotRequest slot_request = {};      // has engines only while it waits
    std::optional<Time> thwarted = {};  // since when preemptions have undone its legs
    Time waits_since = {};
    bool counts_as_waiting = false;  // against its user's and team's limits
    ReadingTimes reading = {};

    // Of its leg.
    std::optional<EngineId> engine = {};
    PreemptionCost preemption_cost = PreemptionCost::nothing;
    bool gained = false;
    std::optional<Time> protected_until = {};
  };

  // One class on one engine.
  struct Lane {
    FairQueue queue;
    std::set<TurnId> running;
    std::optional<Time> stuck_since;  // with a turn waiting, and no progress
    std::optional<Time> filled_at;    // when one of its turns last took the engine's last free slot
  };

  struct Hold {
    UserId user;
    Time until;
  };

  struct EngineState {
    int slots = 0;
    int busy = 0;
    bool is_up = false;
    ReadingSpeed reading_speed;
    ByPriority<Lane> lanes;
    std::deque<Hold> holds;  // free slots that batch must leave alone
  };

  // A team is one too. It has no turns of its own, and its slots are the sum of its members'.
  struct User {
    std::optional<int> max_concurrent;
    int lease = 0;
    int held_by_others = 0;  // by other gateways
    UserSlots slots;
    std::optional<UserId> team;
    std::optional<std::set<UserId>> members;  // of a team: those that wait or run

    bool is_limited() const { return max_concurrent || team; }
  };

  // The legs of one class on some engines.
  struct Holdings {
    std::map<UserId, int> legs;
    int most = 0;
    int slots = 0;  // of those engines
  };

  // scheduler.cpp: who is where.
  Assignment start(TurnId id, EngineId engine_id, bool starved, Time now);
  void leave(TurnId id);

  // concurrency.cpp: the limits.concurrent of users and teams.
  UserId enrol(const Ticket& ticket);
  UserId id_of(const std::string& account);
  void count_as_waiting(Entry& turn);
  void apply_limit(UserId id);
  void apply_team_limit(UserId id);
  void update_limit(UserId id);
  void pause_past_limits(UserId id);
  // A user, and then their team if they have one.
  std::vector<UserId> with_team(UserId id) const;

  // decisions.cpp: who goes next.
  void note_time(Time now);
  std::optional<Assignment> feed_starved(Time now);
  std::optional<Assignment> fill_free_slot(Priority priority, Time now);
  static bool has_room(const EngineState& engine, Priority priority);
  static bool is_starving(const Lane& lane, Time now);
  static bool awaits_calm(const EngineState& engine, const Entry& turn, Time now);
  EngineId best_with_room(const Entry& turn, Time now) const;

  // preemption.cpp: who gives up a slot.
  std::optional<Assignment> preempt_for(Priority priority, Time now);
  std::optional<Assignment> even_out_shares(Time now);
  std::optional<Assignment> even_out_shares(const Lane& lane, Priority priority, Time now);
  Holdings holdings_on(const std::vector<EngineId>& engines, Priority priority) const;
  template <typename Rank>
  std::optional<TurnId> victim_for(const Entry& turn, Priority priority, Time now,
                                   Rank rank_of) const;
  static bool is_safe(const Entry& leg, Time now);
  void preempt(TurnId victim, Time now);
  Assignment replace(TurnId victim, TurnId winner, Time now);

  std::vector<EngineState> engines_;
  std::unordered_map<TurnId, Entry> turns_;
  ByName<UserId> user_ids_;
  std::vector<User> users_;
  std::set<UserId> users_over_limit_;
  bool uses_user_leases_ = false;
  Time now_ = {};  // as it was last told
  Time next_share_check_ = {};
  TurnId last_id_ = 0;
};

}  // namespace tazuna
