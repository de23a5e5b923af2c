#include "gateway/fleet/slot_release.hpp"

#include "gateway/fleet/run_script.hpp"

namespace tazuna {
namespace {

constexpr Duration max_release_time = std::chrono::seconds(3);
constexpr Duration release_poll_period = std::chrono::milliseconds(10);

}  // namespace

net::Task<> until_slot_is_released(net::Loop& loop, LiveTurn& live, Engine& engine,
                                   const std::string& upstream) {
  if (!engine.facts()) co_return;
  const auto count_busy_slots = adapter_for(engine.facts()->kind).count_busy_slots;
  if (!count_busy_slots) co_return;

  const Duration deadline = loop.clock().now() + max_release_time;
  net::Alarm pause(loop, [&] { live.legs_wake.notify(); });
  std::optional<Tokens> busy_before;
  while (!live.turn->is_over() && loop.clock().now() < deadline) {
    const auto counting = count_busy_slots(upstream);
    // It is the turn's own client, so that a cancel ends the call.
    live.client = engine.pool().client(max_release_time, {});
    co_await run_script(*counting, *live.client);
    live.client.reset();
    // The engine does not say whose slot is whose. The rest are this gateway's other legs, or, if
    // others use the engine too, there is one fewer than before.
    const std::optional<Tokens> busy = counting->count();
    if (!busy || *busy <= engine.breaker().legs_running() || busy < busy_before) co_return;
    busy_before = busy;
    pause.set(release_poll_period);
    co_await live.legs_wake.wait();
  }
}

}  // namespace tazuna
