#pragma once

#include "core/schedule/leases.hpp"
#include "gateway/fleet/fleet.hpp"
#include "io/store/lease_table.hpp"
#include "io/store/store.hpp"

#include <set>
#include <span>

namespace tazuna {

// Keeps this gateway's share of each engine's slots and of each user's limits.concurrent, and its
// drains, in step with the other gateways on its store. While the store is down, the last share of
// an engine holds, and a user's limit holds for each gateway alone.
class LeaseRenewer {
 public:
  // `gateway` is its name in the store.
  LeaseRenewer(Fleet& fleet, Store& store, std::string gateway);
  void start() { net::spawn(fleet_.loop(), run()); }

  // Whether this gateway holds no slot, and has not reached the store lately.
  bool is_stranded() const;
  // Tells the other gateways, as soon as the store answers.
  void share_drain(EngineId engine, bool is_drained);
  // Once no leg runs. It gives its slots back.
  void stop();

 private:
  net::Task<> run();
  // Returns whether it has just given slots up.
  net::Task<bool> renew();
  void renew_soon();
  std::vector<Lease> claim_engines(const ByName<EngineId>& ids) const;
  bool take_engines(const ByName<EngineId>& ids, std::span<const Lease> own,
                    std::span<const RenewedLease> renewed);
  void follow_drains(const std::set<std::string>& drained);

  Fleet& fleet_;
  const net::Clock& clock_;
  Store& store_;
  std::string gateway_;
  Heartbeats heartbeats_;  // on the store's thread
  std::int64_t beat_ = 0;
  Duration renewed_at_ = clock_.now();
  ByName<bool> unshared_drains_;
  net::Signal wake_;
  std::optional<net::Alarm> next_look_;
  std::optional<net::Alarm> store_is_silent_;
  bool is_wanted_soon_ = false;
  bool stopped_ = false;
};

}  // namespace tazuna
