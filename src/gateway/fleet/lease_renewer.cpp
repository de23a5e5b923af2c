#include "gateway/fleet/lease_renewer.hpp"

#include <algorithm>

#include "io/net/off_loop.hpp"
#include "io/store/lease_table.hpp"

namespace tazuna {
namespace {

constexpr Duration renewal_period = std::chrono::milliseconds(200);
// While slots change hands, since an autocomplete waits only half a second.
constexpr Duration fast_period = std::chrono::milliseconds(25);
constexpr Duration max_fast_renewal_time = std::chrono::milliseconds(500);
constexpr Duration max_silence_when_ready = std::chrono::seconds(2);

}  // namespace

LeaseRenewer::LeaseRenewer(const Services& services, Store& store)
    : services_(services), store_(store), wake_(services.loop) {
  net::spawn(services.loop, run());
}

net::Task<> LeaseRenewer::run() {
  net::Alarm alarm(services_.loop, [this] { wake_.notify(); });
  Duration due = {};
  Duration nobody_waited_at = {};
  while (!stopped_) {
    const Duration now = steady_now();
    if (!services_.queue.has_waiting()) nobody_waited_at = now;
    if (now >= due || (now > nobody_waited_at && now < nobody_waited_at + max_fast_renewal_time)) {
      due = co_await renew() ? now : now + renewal_period;
    }
    alarm.set(fast_period);
    co_await wake_.wait();
  }
  store_.write([gateway = services_.state.gateway](Database& database) {
    return end_leases(database, gateway);
  });
}

net::Task<bool> LeaseRenewer::renew() {
  Fleet& fleet = services_.fleet;
  Queue& queue = services_.queue;
  const std::string& gateway = services_.state.gateway;
  ++beat_;
  std::vector<Lease> own;
  for (EngineId id = 0; id < fleet.size(); ++id) {
    const Engine& engine = fleet[id];
    const std::string& name = engine.settings().name;
    own.push_back({name, gateway, beat_, std::max(*engine.lease(), queue.busy(id)),
                   fleet.is_wanted(name) ? engine.capacity() : 0});
    queue.claim(id, own.back());
  }
  const auto slots = co_await ask_store(services_.loop, store_, [&](Database& database) {
    return renew_leases(database, gateway, own, heartbeats_, steady_now());
  });
  if (!slots || stopped_) co_return false;
  renewed_at_ = steady_now();
  bool gave_up = false;
  for (EngineId id = 0; id < slots->size(); ++id) {
    fleet[id].set_lease((*slots)[id]);
    // On an engine that is drained, legs are left to finish.
    if (own[id].capacity > 0) queue.shrink_to(id, (*slots)[id]);
    gave_up |= std::max((*slots)[id], queue.busy(id)) < own[id].held;
  }
  co_return gave_up;
}

bool LeaseRenewer::is_stranded() const {
  for (EngineId id = 0; id < services_.fleet.size(); ++id) {
    if (services_.fleet[id].lease() > 0) return false;
  }
  return steady_now() - renewed_at_ > max_silence_when_ready;
}

void LeaseRenewer::stop() {
  stopped_ = true;
  wake_.notify();
}

}  // namespace tazuna
