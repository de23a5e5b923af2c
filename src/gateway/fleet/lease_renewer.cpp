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

LeaseRenewer::LeaseRenewer(Fleet& fleet, Store& store, std::string gateway)
    : fleet_(fleet),
      clock_(fleet.loop().clock()),
      store_(store),
      gateway_(std::move(gateway)),
      wake_(fleet.loop()) {}

net::Task<> LeaseRenewer::run() {
  net::Alarm alarm(fleet_.loop(), [this] { wake_.notify(); });
  Duration due = {};
  Duration nobody_waited_at = {};
  while (!stopped_) {
    const Duration now = clock_.now();
    if (!fleet_.queue().has_waiting()) nobody_waited_at = now;
    if (now >= due || (now > nobody_waited_at && now < nobody_waited_at + max_fast_renewal_time)) {
      due = co_await renew() ? now : now + renewal_period;
    }
    alarm.set(fast_period);
    co_await wake_.wait();
  }
  store_.write([gateway = gateway_](Database& database) { return end_leases(database, gateway); });
}

net::Task<bool> LeaseRenewer::renew() {
  Queue& queue = fleet_.queue();
  ++beat_;
  std::vector<Lease> own;
  for (EngineId id = 0; id < fleet_.size(); ++id) {
    const Engine& engine = fleet_[id];
    const std::string& name = engine.settings().name;
    own.push_back({name, gateway_, beat_, std::max(*engine.lease(), queue.busy(id)),
                   fleet_.is_wanted(id) ? engine.capacity() : 0});
    queue.claim(id, own.back());
  }
  const auto slots = co_await ask_store(fleet_.loop(), store_, [&](Database& database) {
    return renew_leases(database, gateway_, own, heartbeats_, clock_.now());
  });
  if (!slots || stopped_) co_return false;
  renewed_at_ = clock_.now();
  bool gave_up = false;
  for (EngineId id = 0; id < slots->size(); ++id) {
    fleet_[id].set_lease((*slots)[id]);
    // On an engine that is drained, legs are left to finish.
    if (own[id].capacity > 0) queue.shrink_to(id, (*slots)[id]);
    gave_up |= std::max((*slots)[id], queue.busy(id)) < own[id].held;
  }
  co_return gave_up;
}

bool LeaseRenewer::is_stranded() const {
  for (EngineId id = 0; id < fleet_.size(); ++id) {
    if (fleet_[id].lease() > 0) return false;
  }
  return clock_.now() - renewed_at_ > max_silence_when_ready;
}

void LeaseRenewer::stop() {
  stopped_ = true;
  wake_.notify();
}

}  // namespace tazuna
