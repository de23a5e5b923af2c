// Real turns under the real scheduler, with cancels, failures and preemption at every point.

#include <algorithm>
#include <array>
#include <map>

#include "core/schedule/scheduler.hpp"
#include "core/schedule/waiting_room.hpp"
#include "core/turn/text_turn.hpp"
#include "support/property.hpp"
#include "support/requests.hpp"

namespace tazuna {
namespace {

constexpr int team_limit = 2;
constexpr int thought_letters = 6;
constexpr std::string_view alphabet = "abcdefWXYZ";  // the thought, then the answer

bool is_in_team(int user) {
  return user < 3 && user != 1;
}

class Crowd {
 public:
  Crowd() {
    for (EngineId id = 0; id < slots_.size(); ++id) set_slots(id, pick(1, 2));
  }

  void take_random_step() {
    now_ += Duration(one_in(20) ? 40'000 : pick(0, 1500));
    const int choice = pick(0, 19);
    if (choice < 4 || clients_.empty()) {
      arrive();
    } else if (choice == 4) {
      set_slots(static_cast<EngineId>(pick(0, 1)), pick(0, 3));
    } else {
      act(std::next(clients_.begin(), pick(0, static_cast<int>(clients_.size()) - 1))->first,
          choice);
    }
    dispatch();
  }

  // With the engines up and no more faults, every turn must reach its end.
  void finish_all() {
    for (EngineId id = 0; id < slots_.size(); ++id) set_slots(id, 1);
    for (int steps = 0; !clients_.empty(); ++steps, now_ += next_round_hold) {
      RC_ASSERT(steps < 10'000);
      dispatch();
      const auto running = std::ranges::find_if(
          clients_, [](const auto& entry) { return entry.second.engine.has_value(); });
      if (running != clients_.end()) recite(running->first);
    }
    RC_ASSERT(scheduler_.is_quiet());
    RC_ASSERT(room_.empty());
  }

 private:
  struct Client {
    Ticket ticket;
    SlotRequest slot_request;
    TextTurn turn;
    std::optional<EngineId> engine = {};
    std::size_t next_letter = 0;
  };

  void set_slots(EngineId id, int slots) {
    slots_.at(id) = slots;
    scheduler_.set_slots(id, slots);
  }

  void arrive() {
    const int user = pick(0, 3);
    const Ticket ticket{std::to_string(user),
                        static_cast<Priority>(pick(0, 2)),
                        user < 2 ? std::optional(user + 1) : std::nullopt,
                        pick(0, 900),
                        pick(0, 90),
                        "team",
                        is_in_team(user) ? std::optional(team_limit) : std::nullopt};
    const SlotRequest slot_request =
        one_in(2) ? SlotRequest{{0, 1}, 1} : SlotRequest{{static_cast<EngineId>(pick(0, 1))}};
    const Plan plan{{{"m", ""}}, true, true, 100, 100};
    const TurnId id = scheduler_.add(ticket, now_);
    clients_.emplace(id, Client{ticket, slot_request, TextTurn(plan, prompt_)});
    room_.enter(id, ticket.user, ticket.priority, 1);
    scheduler_.wait(id, slot_request);
  }

  void act(TurnId id, int choice) {
    Client& client = clients_.at(id);
    if (choice == 5) {
      end(id);  // Its client left.
    } else if (choice == 6) {
      client.turn.on_ending(Ending::failure({ErrorCode::engine_unavailable, "scripted"}));
      wait_again(id);
    } else if (client.engine) {
      recite(id);
    }
  }

  void recite(TurnId id) {
    Client& client = clients_.at(id);
    if (client.next_letter == alphabet.size()) {
      client.turn.on_ending({.kind = Ending::Kind::finished});
      const Output output = client.turn.take_output(100);
      RC_ASSERT(output.thought + output.answer == std::string(alphabet));
      RC_ASSERT(output.thought.size() == std::size_t{thought_letters});
      if (one_in(2)) scheduler_.expect_next_round(id, now_);
      end(id);
      return;
    }
    const std::string letter(1, alphabet[client.next_letter]);
    const std::size_t furthest = client.turn.failures().furthest();
    client.turn.on_delta(client.next_letter++ < thought_letters
                             ? Delta{.thought = letter, .thought_tokens = 1}
                             : Delta{.answer = letter, .answer_tokens = 1});
    const bool further = client.turn.failures().furthest() > furthest;
    scheduler_.report(id, {1, further, client.turn.preemption_cost()}, now_);
  }

  void wait_again(TurnId id) {
    Client& client = clients_.at(id);
    client.engine.reset();
    client.slot_request.urgency = pick(0, 1);
    scheduler_.wait(id, client.slot_request);
  }

  void end(TurnId id) {
    scheduler_.remove(id);
    room_.leave(id);
    clients_.erase(id);
  }

  void dispatch() {
    while (const auto id = scheduler_.enforce_user_limits(now_)) {
      const Ticket& ticket = clients_.at(*id).ticket;
      RC_ASSERT(ticket.max_concurrent || ticket.team_max_concurrent);
      clients_.at(*id).turn.preempt();
      wait_again(*id);
    }
    while (const auto decision = scheduler_.decide(now_)) {
      Client& client = clients_.at(decision->turn);
      if (decision->preempted) {
        Client& loser = clients_.at(*decision->preempted);
        RC_ASSERT(loser.engine == decision->engine);
        RC_ASSERT(loser.ticket.priority > client.ticket.priority ||
                  (loser.ticket.priority == client.ticket.priority &&
                   loser.ticket.user != client.ticket.user));
        loser.turn.preempt();
        wait_again(*decision->preempted);
      }
      RC_ASSERT(!client.engine);
      RC_ASSERT(std::ranges::count(client.slot_request.engines, decision->engine) == 1);
      RC_ASSERT(can_start(client, decision->engine));
      client.engine = decision->engine;
      room_.leave(decision->turn);
      const LegOrder leg =
          client.turn.begin_leg({"e", "m", {true, true, true}, think_tags()}).value();
      client.next_letter = leg.thought.size() + leg.answer.size();
    }
    while (const auto id = room_.shed()) end(*id);

    // An interactive turn is never kept from a free slot.
    for (const auto& entry : clients_) {
      const Client& client = entry.second;
      if (client.engine || client.ticket.priority != Priority::interactive) continue;
      for (const EngineId engine : client.slot_request.engines)
        RC_ASSERT(!can_start(client, engine));
    }
  }

  bool can_start(const Client& client, EngineId engine) const {
    int on_engine = 0;
    int of_user = 0;
    int of_team = 0;
    for (const auto& [id, other] : clients_) {
      on_engine += other.engine == engine ? 1 : 0;
      of_user += other.engine && other.ticket.user == client.ticket.user ? 1 : 0;
      of_team += other.engine && other.ticket.team_max_concurrent ? 1 : 0;
    }
    return of_team < client.ticket.team_max_concurrent.value_or(100) &&
           on_engine < slots_.at(engine) && of_user < client.ticket.max_concurrent.value_or(100);
  }

  Prompt prompt_ = prompt_with();
  std::array<int, 2> slots_ = {};
  Scheduler scheduler_{2};
  WaitingRoom room_{{.turns = 6, .bytes = 100}};
  std::map<TurnId, Client> clients_;
  Time now_ = {};
};

RC_GTEST_PROP(SchedulerPromise, NoEngineHoldsMoreLegsThanSlotsAndAllEndsAtZero, ()) {
  Crowd crowd;
  for (int steps = pick(0, 200); steps > 0; --steps) crowd.take_random_step();
  crowd.finish_all();
}

}  // namespace
}  // namespace tazuna
