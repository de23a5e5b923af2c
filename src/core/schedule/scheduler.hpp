#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/chat/priority.hpp"
#include "core/schedule/fair_queue.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

using EngineId = std::size_t;
using Time = Duration;  // since any fixed moment

inline constexpr Duration max_starvation = std::chrono::seconds(60);
inline constexpr Duration protected_stretch = std::chrono::seconds(5);  // from a leg's first token
inline constexpr Duration next_round_hold = std::chrono::seconds(2);

// What decides a turn's place, for all its life.
struct Ticket {
  std::string user;
  Priority priority = Priority::normal;
  std::optional<int> max_concurrent = {};
  Tokens prompt_tokens = 0;
  Tokens expected_tokens = 0;  // of output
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

// Shares out the engines' slots: by class, then fairly between users, then by size with ageing.
// docs/scheduling.md has the rules. Each call takes logarithmic time in the waiting turns.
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
  // It takes time in the number of turns.
  Demand demand(EngineId engine) const;
  // An engine that is down has none.
  void set_slots(EngineId engine, int slots) { engines_[engine].slots = slots; }

  TurnId add(const Ticket& ticket, Time now);
  // These two first give up the slot or the place that the turn has.
  void wait(TurnId id, SlotRequest slot_request);
  void remove(TurnId id);

  // These two do nothing for a turn that has no slot.
  void report(TurnId id, const LegProgress& progress, Time now);
  void expect_next_round(TurnId id, Time now);

  // Call it until it has nothing: after any change, and now and then while turns wait.
  std::optional<Assignment> decide(Time now);

  std::optional<EngineId> engine_of(TurnId id) const { return turns_.at(id).engine; }
  bool is_waiting(TurnId id) const { return !turns_.at(id).slot_request.engines.empty(); }
  // Whether a turn of its class or a higher one waits for the engine that it is on.
  bool holds_up_others(TurnId id) const;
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
  };

  struct Hold {
    UserId user;
    Time until;
  };

  struct EngineState {
    int slots = 0;
    int busy = 0;
    ByPriority<Lane> lanes;
    std::deque<Hold> holds;  // free slots that batch must leave alone
  };

  struct User {
    std::optional<int> max_concurrent;
    int running = 0;
  };

  // scheduler.cpp: who is where.
  Assignment start(TurnId id, EngineId engine_id, bool starved, Time now);
  void leave(TurnId id);
  void count_running(UserId id, int change);
  void apply_limit(UserId id);

  // decisions.cpp: who goes next.
  void note_time(Time now);
  std::optional<Assignment> feed_starved(Time now);
  std::optional<Assignment> fill_free_slot(Priority priority, Time now);
  std::optional<Assignment> preempt_for(Priority priority, Time now);
  static bool has_room(const EngineState& engine, Priority priority);
  EngineId best_with_room(const Entry& turn) const;
  std::optional<TurnId> victim_for(const Entry& turn, Time now) const;

  std::vector<EngineState> engines_;
  std::unordered_map<TurnId, Entry> turns_;
  ByName<UserId> user_ids_;
  std::vector<User> users_;
  TurnId last_id_ = 0;
};

}  // namespace tazuna
