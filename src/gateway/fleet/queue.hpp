#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "core/schedule/leases.hpp"
#include "core/schedule/scheduler.hpp"
#include "core/schedule/waiting_room.hpp"
#include "formats/config/settings.hpp"
#include "gateway/fleet/live_turn.hpp"
#include "io/net/loop.hpp"

namespace tazuna {

// The scheduler on the loop's clock. It wakes, preempts and refuses live turns.
class Queue {
 public:
  // One turn's place or slot. Both are given up however the holder ends.
  class Entry {
   public:
    Entry(Queue& queue, LiveTurn& live);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    // Gives up any slot. The turn's `legs_wake` is notified when it has another.
    void wait(SlotRequest slot_request);
    // Gives up its slot to whoever waits.
    void release();
    // Gives up its slot, and leaves it free for a turn that is about to wait.
    void hand_over() { queue_.scheduler_.wait(id_, {}); }
    std::optional<EngineId> engine() const { return queue_.scheduler_.engine_of(id_); }
    bool is_waiting() const { return queue_.scheduler_.is_waiting(id_); }
    WaitCause cause_of_wait() const { return queue_.scheduler_.cause_of_wait(id_); }
    bool holds_up_others() const { return queue_.scheduler_.holds_up_others(id_); }
    void report(const LegProgress& progress);
    void expect_next_round();

   private:
    Queue& queue_;
    LiveTurn& live_;
    TurnId id_;
    bool has_waited_ = false;
  };

  explicit Queue(net::Loop& loop);
  int busy(EngineId engine) const { return scheduler_.busy(engine); }
  int legs_of(const std::string& user) const { return scheduler_.legs_of(user); }
  bool has_waiting() const { return scheduler_.has_waiting(); }
  // The next to start comes first.
  std::vector<const LiveTurn*> waiting_in_order() const;
  bool is_quiet() const { return turns_.empty() && scheduler_.is_quiet(); }
  // Fills in what this gateway wants of the engine.
  void claim(EngineId engine, Lease& lease) const;
  // Where gateways share a store, a user's or a team's limits.concurrent is leased as an engine's
  // slots are. `on_demand` runs when such a user's turn begins to wait, or ends.
  void watch_user_demand(std::function<void()> on_demand) {
    on_user_demand_ = std::move(on_demand);
  }
  void use_user_leases(bool uses);
  // What this gateway holds and wants for each such user who has a turn here, by the user's name.
  ByName<Lease> claim_for_users();
  void set_user_lease(const std::string& user, int legs, int held_by_others);
  // Preempts legs past that many, the least urgent first, if they lose nothing by it.
  void shrink_to(EngineId engine, int legs);

  // Preempts the legs whose turns can go on at another engine that is up.
  void move_off(EngineId engine, const std::function<bool(EngineId)>& is_up);

  // These two also wake every turn, since its route may have changed.
  void configure(const QueueSettings& settings, std::size_t engine_count);
  void on_engine_change(EngineId engine, int slots, bool is_up);
  void stop() { tick_.reset(); }

 private:
  void dispatch();
  void note_causes_of_waits();
  void wake_all();
  void note_demand(const LiveTurn& live) const;
  void fill_in(const Demand& demand, Lease& lease) const;

  const net::Clock& clock_;
  Scheduler scheduler_;
  WaitingRoom room_;
  std::unordered_map<TurnId, LiveTurn*> turns_;
  std::optional<net::Alarm> tick_;
  Duration causes_noted_at_ = {};
  std::function<void()> on_user_demand_;
};

}  // namespace tazuna
