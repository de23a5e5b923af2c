#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gateway/pipeline/serve_turn.hpp"
#include "gateway/pipeline/simulated_engine.hpp"
#include "support/virtual_clock.hpp"

namespace tazuna {

// One request, and all that its client and the observers saw of it.
class SimulatedTurn final : public ReplySink {
 public:
  SimulatedTurn(net::Loop& loop, Dice& dice) : loop_(loop), dice_(dice) {}

  net::Task<> refuse(const Error& refusal) override {
    error = refusal;
    co_return;
  }
  net::Task<bool> send_count(Counted /*counted*/) override { co_return true; }

  net::Task<bool> relay(LiveTurn& live) override {
    while (!live.turn->is_over()) {
      if (live.prompt.stream && read(*live.turn)) {
        co_await sleep_for(loop_, Duration(dice_.pick(0, 600)));
      } else {
        co_await live.reply_wake.wait();
      }
    }
    co_return live.turn->next() != NextAction::stop;
  }

  net::Task<bool> finish(LiveTurn& live) override {
    while (read(*live.turn)) {
    }
    if (live.turn->next() == NextAction::send_error) {
      error = live.turn->error();
    } else {
      ending = live.turn->finish();
    }
    co_return true;
  }

  Recital recital;
  std::string profile;
  CancelToken cancel;
  Output seen;
  std::optional<Finish> ending;
  std::optional<Error> error;
  std::vector<LedgerRow> rows;

 private:
  bool read(Turn& turn) {
    const Output output = turn.take_output(static_cast<std::size_t>(dice_.pick(4, 60)));
    seen.thought += output.thought;
    seen.answer += output.answer;
    seen.calls.insert(seen.calls.end(), output.calls.begin(), output.calls.end());
    return !output.empty();
  }

  net::Loop& loop_;
  Dice& dice_;
};

// The real pipeline and fleet, with a simulated engine for each host that the settings name.
struct SimulatedGateway {
  explicit SimulatedGateway(std::uint32_t seed) : dice(seed) {}

  void configure(SharedSettings next) {
    settings = std::move(next);
    for (const auto& [name, engine] : settings->engines) engine_at(name).slots = *engine.slots;
    fleet.configure(settings);
  }

  SimulatedEngine& engine_at(const std::string& host) {
    return engines.try_emplace(host, loop, dice, generated_by_tag).first->second;
  }

  SimulatedTurn& add_turn(const Recital& recital, std::string profile) {
    SimulatedTurn& turn = turns.try_emplace(recital.tag, loop, dice).first->second;
    turn.recital = recital;
    turn.profile = std::move(profile);
    return turn;
  }

  net::Task<> serve(SimulatedTurn& turn, std::string user, Request request) {
    const Arrival arrival{.id = turn.recital.tag,
                          .user = {user, turn.profile},
                          .settings = settings,
                          .path = "/v1/chat/completions",
                          .at = clock.now(),
                          .unix_ms = clock.unix_ms(),
                          .memory = std::make_shared<MemoryBudget::Share>(memory, user),
                          .request = std::move(request),
                          .cancel = turn.cancel};
    co_await serve_turn(services, arrival, turn);
    ++ended;
  }

  // Until that many turns have ended, or an hour has passed.
  void run_until_ended(int count) {
    clock.run(loop, [&] { return ended == count || clock.now() > std::chrono::hours(1); });
    fleet.stop();
    clock.run(loop, [&] { return clock.now() > std::chrono::hours(2); });
  }

  Dice dice;
  VirtualClock clock;
  net::Loop loop{clock, 0};
  ByName<Tokens> generated_by_tag;
  ByName<SimulatedEngine> engines;
  Fleet fleet{loop, [this](net::Loop&, const EngineUrl& url, const std::string&) {
                return engine_at(url.server.host).pool();
              }};
  MemoryBudget memory;
  GatewayState state;
  StateSync sync;
  IntentModel intent_model{fleet};
  PromptCounter prompt_counter{fleet};
  RunningTurns running{fleet};
  TurnRecorder recorder{fleet, [this](const LedgerRow& row, const Settings&) {
                          turns.at(row.id).rows.push_back(row);
                        }};
  Services services{clock, fleet, state, sync, intent_model, prompt_counter, running, recorder};
  SharedSettings settings;
  ByName<SimulatedTurn> turns;
  int ended = 0;
};

}  // namespace tazuna
