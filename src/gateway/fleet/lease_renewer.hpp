#pragma once

#include "core/schedule/leases.hpp"
#include "gateway/pipeline/services.hpp"
#include "io/store/store.hpp"

namespace tazuna {

// Keeps this gateway's share of each engine's slots, where several gateways use one store. While
// the store is down, the last share holds.
class LeaseRenewer {
 public:
  LeaseRenewer(const Services& services, Store& store);

  // It has no slot, and no way to get one.
  bool is_stranded() const;
  // Once no leg runs. It gives its slots back.
  void stop();

 private:
  net::Task<> run();
  // Returns whether it has just given slots up.
  net::Task<bool> renew();

  const Services& services_;
  Store& store_;
  Heartbeats heartbeats_;  // on the store's thread
  std::int64_t beat_ = 0;
  Duration renewed_at_ = steady_now();
  net::Signal wake_;
  bool stopped_ = false;
};

}  // namespace tazuna
