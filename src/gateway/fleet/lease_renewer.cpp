#include "gateway/fleet/lease_renewer.hpp"

#include <algorithm>
#include <map>

#include "io/net/off_loop.hpp"
#include "io/store/lease_table.hpp"

namespace tazuna {
namespace {

constexpr Duration renewal_period = std::chrono::milliseconds(200);
// While slots change hands, since an autocomplete waits only half a second.
constexpr Duration fast_period = std::chrono::milliseconds(25);
constexpr Duration max_fast_renewal_time = std::chrono::milliseconds(500);
// For a user's limit, which a turn must lease before its first leg.
constexpr Duration soonest_renewal = std::chrono::milliseconds(1);
constexpr Duration max_wait_for_user_lease = std::chrono::seconds(1);
constexpr Duration max_silence_when_ready = std::chrono::seconds(2);

}  // namespace

LeaseRenewer::LeaseRenewer(Fleet& fleet, Store& store, std::string gateway)
    : fleet_(fleet),
      clock_(fleet.loop().clock()),
      store_(store),
      gateway_(std::move(gateway)),
      wake_(fleet.loop()),
      next_look_(std::in_place, fleet.loop(), [this] { wake_.notify(); }),
      store_is_silent_(std::in_place, fleet.loop(),
                       [this] { fleet_.queue().use_user_leases(false); }) {
  fleet_.queue().watch_user_demand([this] { renew_soon(); });
  fleet_.queue().use_user_leases(true);
}

net::Task<> LeaseRenewer::run() {
  Duration due = {};
  Duration nobody_waited_at = {};
  while (!stopped_) {
    const Duration now = clock_.now();
    if (!fleet_.queue().has_waiting()) nobody_waited_at = now;
    if (now >= due || is_wanted_soon_ ||
        (now > nobody_waited_at && now < nobody_waited_at + max_fast_renewal_time)) {
      due = co_await renew() ? now : now + renewal_period;
    }
    next_look_->set(is_wanted_soon_ ? soonest_renewal : fast_period);
    co_await wake_.wait();
  }
  // Their timers would keep the loop running.
  next_look_.reset();
  store_is_silent_.reset();
  store_.write([gateway = gateway_](Database& database) { return end_leases(database, gateway); });
}

void LeaseRenewer::renew_soon() {
  if (!is_wanted_soon_ && !stopped_) next_look_->set(soonest_renewal);
  is_wanted_soon_ = true;
}

void LeaseRenewer::share_drain(EngineId engine, bool is_drained) {
  for (const auto& [name, id] : fleet_.ids()) {
    if (id == engine) unshared_drains_[name] = is_drained;
  }
  renew_soon();
}

net::Task<bool> LeaseRenewer::renew() {
  Queue& queue = fleet_.queue();
  ++beat_;
  is_wanted_soon_ = false;
  const ByName<EngineId> ids = fleet_.ids();
  const ByName<Lease> users = queue.claim_for_users();
  std::vector<Lease> own = claim_engines(ids);
  for (const auto& [user, lease] : users) {
    own.push_back(lease);
    own.back().engine = user_lease_name(user);
    own.back().gateway = gateway_;
    own.back().beat = beat_;
  }
  const ByName<bool> drains = std::exchange(unshared_drains_, {});

  store_is_silent_->set(max_wait_for_user_lease);
  const auto [drained, renewed] =
      co_await ask_store(fleet_.loop(), store_, [&](Database& database) {
        return std::pair{share_drains(database, drains),
                         renew_leases(database, gateway_, own, heartbeats_, clock_.now())};
      });
  store_is_silent_->clear();
  if (stopped_) co_return false;
  if (drained) {
    follow_drains(*drained);
  } else {
    unshared_drains_.insert(drains.begin(), drains.end());
  }
  if (!renewed) {
    queue.use_user_leases(false);
    co_return false;
  }

  renewed_at_ = clock_.now();
  bool gave_up = take_engines(ids, own, *renewed);
  std::size_t i = ids.size();
  for (const auto& [user, lease] : users) {
    const auto [legs, held_by_others] = (*renewed)[i++];
    queue.set_user_lease(user, legs, held_by_others);
    gave_up = gave_up || std::max(legs, queue.legs_of(user)) < lease.held;
  }
  queue.use_user_leases(true);
  co_return gave_up;
}

// Under each name that an engine has had, since other gateways may not have been reloaded yet.
std::vector<Lease> LeaseRenewer::claim_engines(const ByName<EngineId>& ids) const {
  std::vector<Lease> own;
  for (const auto& [name, id] : ids) {
    const Engine& engine = fleet_[id];
    own.push_back({name, gateway_, beat_, std::max(*engine.lease(), fleet_.queue().busy(id)),
                   fleet_.is_wanted(id) ? engine.capacity() : 0});
    fleet_.queue().claim(id, own.back());
  }
  return own;
}

bool LeaseRenewer::take_engines(const ByName<EngineId>& ids, std::span<const Lease> own,
                                std::span<const RenewedLease> renewed) {
  std::map<EngineId, std::pair<const Lease*, RenewedLease>> tightest;
  std::size_t i = 0;
  for (const auto& [name, id] : ids) {
    RenewedLease& least = tightest.try_emplace(id, &own[i], renewed[i]).first->second.second;
    least = {std::min(least.slots, renewed[i].slots),
             std::max(least.held_by_others, renewed[i].held_by_others)};
    ++i;
  }
  bool gave_up = false;
  for (const auto& [id, both] : tightest) {
    const auto& [claimed, lease] = both;
    fleet_[id].set_lease(lease.slots, lease.held_by_others);
    // On an engine that is drained, legs are left to finish.
    if (claimed->capacity > 0 && !fleet_[id].is_drained())
      fleet_.queue().shrink_to(id, lease.slots);
    gave_up = gave_up || std::max(lease.slots, fleet_.queue().busy(id)) < claimed->held;
  }
  return gave_up;
}

void LeaseRenewer::follow_drains(const std::set<std::string>& drained) {
  std::map<EngineId, bool> by_engine;
  for (const auto& [name, id] : fleet_.ids()) {
    if (!fleet_[id].settings().only_upstream.empty()) continue;  // It follows its router.
    const auto own = unshared_drains_.find(name);
    by_engine[id] |= own == unshared_drains_.end() ? drained.contains(name) : own->second;
  }
  for (const auto& [id, is_drained] : by_engine) fleet_[id].set_drained(is_drained);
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
