#include <fmt/core.h>
#include <gmock/gmock.h>

#include <chrono>
#include <set>

#include "formats/config/load.hpp"
#include "formats/dialect/openai_request.hpp"
#include "gateway/pipeline/simulated_gateway.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

using namespace std::chrono_literals;

constexpr int hostile_turns = 60;
constexpr int bystander_turns = 30;

// One user sends the worst that they can, beside another of the same class.
class Neighbours : public SimulatedGateway {
 public:
  using SimulatedGateway::SimulatedGateway;

  void run() {
    configure(std::make_shared<const Settings>(load_settings(R"(
      engines:
        llama: {url: "http://llama", kind: llama.cpp, slots: 4, stall_timeout: 20s}
        side: {url: "http://side", kind: llama.cpp, slots: 1, stall_timeout: 20s}
      models: {m: {engines: [llama], fallback: [small]}, small: {engines: [side]}}
      retry: {wait: 30s}
      profiles: {all: {thinking: {break_loops: false}}})",
                                                             "", {})
                                                   .value()));
    for (auto& [name, engine] : engines) engine.has_faults = false;
    for (int i = 0; i < hostile_turns; ++i) net::spawn(loop, send_hostile(i));
    net::spawn(loop, send_bystanders());
    net::spawn(loop, watch_slots());
    run_until_ended(hostile_turns + bystander_turns);
  }

  int fewest_slots = 4;

 private:
  net::Task<> ask(std::string user, Recital recital) {
    const std::string body = fmt::format(
        R"({{"model":"m","stream":true,"messages":[{{"role":"user","content":"{}"}}]}})",
        recital.question());
    co_await serve(add_turn(recital, "all"), std::move(user), openai::parse_request(body).value());
  }

  net::Task<> send_hostile(int number) {
    co_await sleep_for(loop, Duration(dice.pick(0, 60'000)));
    const auto kind = static_cast<std::size_t>(dice.pick(0, 6));
    const std::string_view tag = kind < harmful_tags.size() ? harmful_tags.at(kind) : "long";
    co_await ask("hostile", {fmt::format("{}{}", tag, number), 100, 2});
  }

  net::Task<> send_bystanders() {
    for (int i = 0; i < bystander_turns; ++i) {
      co_await sleep_for(loop, Duration(dice.pick(1000, 5000)));
      co_await ask("bystander", {fmt::format("bystander{}", i), 5, 3});
    }
  }

  net::Task<> watch_slots() {
    while (ended < hostile_turns + bystander_turns) {
      co_await sleep_for(loop, 90ms);  // less than the breaker's shortest pause
      if (fleet[0].was_checked()) fewest_slots = std::min(fewest_slots, fleet[0].slots());
    }
  }
};

// Promise 9.
TEST(Simulation, NothingThatOneUserSendsTakesAnEngineOrHoldsUpAnothersStream) {
  silence_log();
  std::set<std::string> happened;
  for (std::uint32_t seed = 1; seed <= 3 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Neighbours gateway(seed);
    gateway.run();
    EXPECT_EQ(gateway.fewest_slots, 4);
    EXPECT_TRUE(gateway.fleet.queue().is_quiet());
    for (const auto& [tag, turn] : gateway.turns) {
      const LedgerRow& row = turn.rows.at(0);
      SCOPED_TRACE(tag + to_json(row.tally.legs));
      if (row.user == "hostile") {
        happened.insert(row.error);
        for (const LegRecord& leg : row.tally.legs) happened.emplace(name_of(leg.end));
        continue;
      }
      EXPECT_EQ(turn.seen.answer, turn.recital.answer(0, 3));
      EXPECT_EQ(row.model, "m");
      EXPECT_EQ(row.tally.legs.size(), 1U);
      EXPECT_LE(row.waited, 5s);
    }
  }
  EXPECT_THAT(happened, testing::IsSupersetOf(
                            {"no_answer", "engine_failed", "engine_unavailable", "preempted"}));
}

}  // namespace

}  // namespace tazuna
