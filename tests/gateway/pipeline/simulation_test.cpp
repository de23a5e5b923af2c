// The real pipeline, fleet, scheduler, adapters and turn, on a virtual clock and simulated engines.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <set>

#include "base/util/text.hpp"
#include "formats/config/load.hpp"
#include "formats/dialect/openai_request.hpp"
#include "gateway/pipeline/simulated_gateway.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

using namespace std::chrono_literals;

constexpr int seed_count = 25;
constexpr int turns_per_seed = 40;
constexpr int reloads_per_seed = 4;
constexpr int busy_ms = 120'000;  // in which turns arrive, engines fail and settings change
constexpr int thought_ceiling = 30;
constexpr std::array<std::string_view, 3> engine_hosts = {"llama", "vllm", "other"};
constexpr std::array<std::string_view, 4> profile_names = {"editor", "books", "guarded", "plain"};

// Each reload adds slots, and the second adds an engine.
SharedSettings settings_after(int reloads) {
  const bool has_third = reloads >= 2;
  const std::string yaml = fmt::format(
      R"(
    engines:
      llama: {{url: "http://llama", kind: llama.cpp, slots: {0}, stall_timeout: 5s}}
      vllm: {{url: "http://vllm", kind: vllm, slots: 1, stall_timeout: 5s}}
      {1}
    models: {{m: {{engines: [llama, vllm{2}]}}}}
    intent: {{model: m, timeout: 600ms}}
    profiles:
      editor:
        priority: interactive
        thinking: {{mode: on, show: true, budget: 10, max: {3}}}
        tools: {{read: allow, network: deny}}
      books: {{priority: batch, thinking: {{mode: always, show: true, budget: 10, max: {3}}}}}
      guarded:
        thinking: {{mode: auto, show: false, budget: 10, max: {3}}}
        output: {{redact_patterns: ['[$]1;'], judge: {{model: m, rule: Be kind}}}}
      plain: {{thinking: {{mode: off}}, limits: {{concurrent: 1}}}})",
      1 + (reloads / 2), has_third ? R"(other: {url: "http://other", kind: openai, slots: 1})" : "",
      has_third ? ", other" : "", thought_ceiling);
  return std::make_shared<const Settings>(load_settings(yaml, "", {}).value());
}

class GatewaySimulation : public SimulatedGateway {
 public:
  using SimulatedGateway::SimulatedGateway;

  void run() {
    configure(settings_after(0));
    for (int i = 0; i < turns_per_seed; ++i) net::spawn(loop, send_request(fmt::format("t{}", i)));
    for (const std::string_view host : engine_hosts)
      net::spawn(loop, crash_once(engine_at(std::string(host))));
    net::spawn(loop, keep_reloading());
    run_until_ended(turns_per_seed);
  }

  void expect_all_quiet() {
    EXPECT_EQ(ended, turns_per_seed);
    EXPECT_TRUE(fleet.queue().is_quiet());
    EXPECT_THAT(running.all(), testing::IsEmpty());
    for (const auto& [name, engine] : engines) EXPECT_EQ(engine.streams, 0) << name;
    for (EngineId id = 0; id < fleet.size(); ++id) EXPECT_EQ(fleet[id].breaker().legs_running(), 0);
  }

 private:
  net::Task<> keep_reloading() {
    for (int reloads = 1; reloads <= reloads_per_seed; ++reloads) {
      co_await sleep_for(loop, Duration(dice.pick(0, busy_ms / reloads_per_seed)));
      configure(settings_after(reloads));
    }
  }

  net::Task<> crash_once(SimulatedEngine& engine) {
    co_await sleep_for(loop, Duration(dice.pick(0, busy_ms)));
    engine.is_up = false;
    co_await sleep_for(loop, Duration(dice.pick(500, 20'000)));
    engine.is_up = true;
  }

  Request request_for(const SimulatedTurn& turn) {
    JsonObject body;
    body.text("model", "m")
        .boolean("stream", !dice.one_in(3))
        .raw("messages",
             fmt::format(R"([{{"role":"user","content":"{}"}}])", turn.recital.question()));
    if (turn.profile == "editor" && dice.one_in(2)) {
      constexpr auto tool = R"({{"type":"function","function":{{"name":"{}"}}}})";
      body.raw("tools", JsonArray()
                            .raw(fmt::format(tool, open_tool))
                            .raw(fmt::format(tool, withheld_tool))
                            .close());
    }
    return openai::parse_request(body.close()).value();
  }

  net::Task<> send_request(std::string tag) {
    co_await sleep_for(loop, Duration(dice.pick(0, busy_ms)));
    const Recital recital{tag, dice.pick(1, 2 * thought_ceiling), dice.pick(2, 12)};
    SimulatedTurn& turn =
        add_turn(recital, std::string(profile_names.at(static_cast<std::size_t>(dice.pick(0, 3)))));
    const std::string user = turn.profile + (dice.one_in(2) ? "-a" : "-b");
    net::Alarm canceller(loop, [&] {
      const Error by_operator{ErrorCode::cancelled_by_operator, "Cancelled."};
      turn.cancel.cancel(dice.one_in(2) ? std::optional(by_operator) : std::nullopt);
    });
    if (dice.one_in(5)) canceller.set(Duration(dice.pick(0, dice.one_in(2) ? 500 : 15'000)));
    co_await serve(turn, user, request_for(turn));
  }
};

void expect_an_answer_or_a_reason(const SimulatedTurn& turn) {
  if (turn.ending) {
    EXPECT_FALSE(turn.seen.answer.empty() && turn.seen.calls.empty());
    EXPECT_EQ(turn.seen.calls.empty(), turn.ending != Finish::tool_calls);
  } else if (turn.error) {
    EXPECT_NE(turn.error->code, ErrorCode::internal_error);
    EXPECT_FALSE(turn.error->message.empty());
  } else {
    EXPECT_TRUE(turn.cancel.is_cancelled());
  }
}

void expect_its_own_text_once(const SimulatedTurn& turn) {
  const Recital& recital = turn.recital;
  const bool is_guarded = turn.profile == "guarded";
  const bool shows_thought = turn.profile == "editor" || turn.profile == "books";
  const std::string thought =
      recital.thought(0, shows_thought ? std::min(recital.thought_words, thought_ceiling) : 0);
  const std::string answer = recital.answer(0, 1) +
                             (is_guarded ? recital.tag + "[redacted]" : recital.answer(1, 2)) +
                             recital.answer(2, recital.answer_words);
  EXPECT_THAT(thought, testing::StartsWith(std::string(trim(turn.seen.thought))));
  EXPECT_THAT(answer, testing::StartsWith(turn.seen.answer));
  if (turn.ending && turn.ending != Finish::length) EXPECT_EQ(turn.seen.answer, answer);
  if (turn.ending && turn.rows.at(0).tally.thought_end == ThoughtEnd::natural) {
    EXPECT_EQ(trim(turn.seen.thought), thought);
  }
  if (is_guarded && !turn.ending) EXPECT_EQ(turn.seen.answer, "") << "it was not accepted";
  for (const ToolCall& call : turn.seen.calls) EXPECT_EQ(call.name, open_tool);
}

void note_what_happened(const LedgerRow& row, std::set<std::string>& happened) {
  happened.emplace(name_of(row.status));
  for (const InternalRecord& it : row.internal) happened.insert(it.purpose + ' ' + it.outcome);
  const LegRecord* failed = nullptr;
  for (const LegRecord& leg : row.tally.legs) {
    happened.insert(fmt::format("leg {}", name_of(leg.end)));
    if (failed && row.status == Status::ok) happened.insert(failed->engine + " to " + leg.engine);
    failed = leg.end == LegEnd::failed && leg.tokens > 0 ? &leg : nullptr;
  }
}

TEST(Simulation, HoldsThePromisesUnderFaultsReloadsAndCancels) {
  silence_log();
  std::set<std::string> happened;
  for (std::uint32_t seed = 1; seed <= seed_count && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    GatewaySimulation simulation(seed);
    simulation.run();
    simulation.expect_all_quiet();
    for (const auto& [tag, turn] : simulation.turns) {
      ASSERT_EQ(turn.rows.size(), 1U) << tag;
      const LedgerRow& row = turn.rows[0];
      SCOPED_TRACE(fmt::format("{} {} {} {}", tag, turn.profile, to_json(row.tally.legs),
                               to_json(row.internal)));
      expect_an_answer_or_a_reason(turn);
      expect_its_own_text_once(turn);
      EXPECT_EQ(row.status == Status::ok, turn.ending.has_value());
      EXPECT_LE(row.tally.thinking_tokens, turn.profile == "plain" ? 0 : thought_ceiling + 1);
      EXPECT_EQ(row.generated_tokens(), simulation.generated_by_tag[tag]);
      note_what_happened(row, happened);
    }
  }
  // Else the seeds prove less than they seem to.
  EXPECT_THAT(happened, testing::IsSupersetOf({"ok", "cancelled", "blocked", "leg ceiling",
                                               "leg cut", "leg preempted", "leg rejected",
                                               "llama to vllm", "vllm to llama", "llama to other",
                                               "other to llama", "judge accepted", "judge rejected",
                                               "intent answered", "intent cancelled"}));
}

}  // namespace

}  // namespace tazuna
