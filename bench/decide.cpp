// Times the scheduler's decisions with few and with many turns waiting.

#include <fmt/core.h>

#include <chrono>
#include <deque>
#include <random>

#include "core/schedule/scheduler.hpp"

namespace tazuna {
namespace {

constexpr int slots = 16;
constexpr int rounds = 500'000;

// One round: a turn arrives, a running one reports and ends, and the next is chosen.
double nanoseconds_per_round(int waiting, int users) {
  std::minstd_rand random(static_cast<unsigned>(waiting));
  Scheduler scheduler(1);
  scheduler.set_slots(0, slots);
  std::deque<TurnId> running;
  Time now = {};
  const auto tokens = [&] { return static_cast<Tokens>(random() % 5000); };
  const auto arrive_and_decide = [&] {
    const std::string user = std::to_string(random() % static_cast<unsigned>(users));
    scheduler.wait(scheduler.add({user, Priority::normal, {}, tokens(), tokens()}, ++now), {{0}});
    while (const auto decision = scheduler.decide(now)) running.push_back(decision->turn);
  };

  for (int i = 0; i < waiting + slots; ++i) arrive_and_decide();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < rounds; ++i) {
    scheduler.report(running.front(), {.tokens = tokens()}, now);
    scheduler.remove(running.front());
    running.pop_front();
    arrive_and_decide();
  }
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         rounds;
}

}  // namespace
}  // namespace tazuna

int main() {
  fmt::print("{:>8}{:>18}{:>18}{:>8}\n", "users", "1,000 waiting", "10,000 waiting", "ratio");
  for (const int users : {1, 100, 10'000}) {
    const double few = tazuna::nanoseconds_per_round(1000, users);
    const double many = tazuna::nanoseconds_per_round(10'000, users);
    fmt::print("{:>8}{:>15.0f} ns{:>15.0f} ns{:>8.2f}\n", users, few, many, many / few);
  }
}
