#pragma once

#include "core/schedule/leases.hpp"
#include "gateway/fleet/fleet.hpp"
#include "io/store/store.hpp"

namespace tazuna {

// Keeps this gateway's share of each engine's slots, where several gateways use one store. While
// the store is down, the last share holds.
class LeaseRenewer {
 public:
  // `gateway` is its name in the store.
  LeaseRenewer(Fleet& fleet, Store& store, std::string gateway);
  void start() { net::spawn(fleet_.loop(), run()); }

  // Whether this gateway holds no slot, and has not reached the store lately.
  bool is_stranded() const;
  // Once no leg runs. It gives its slots back.
  void stop();

 private:
  net::Task<> run();
  // Returns whether it has just given slots up.
  net::Task<bool> renew();

  Fleet& fleet_;
  const net::Clock& clock_;
  Store& store_;
  std::string gateway_;
  Heartbeats heartbeats_;  // on the store's thread
  std::int64_t beat_ = 0;
  Duration renewed_at_ = clock_.now();
  net::Signal wake_;
  bool stopped_ = false;
};

}  // namespace tazuna
