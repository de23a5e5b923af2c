#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/chat/ledger.hpp"
#include "core/policy/keyring.hpp"
#include "formats/dialect/dialect.hpp"
#include "gateway/api/body_budget.hpp"
#include "gateway/pipeline/intent_model.hpp"
#include "gateway/pipeline/services.hpp"
#include "io/net/exchange.hpp"
#include "io/store/store.hpp"
#include "io/telemetry/metrics.hpp"

namespace tazuna {

// All open turns, each from its body to its ledger row.
class Turns {
 public:
  Turns(const Services& services, IntentModel& intent_model, Store& store, Metrics& metrics)
      : services_(services),
        intent_model_(intent_model),
        store_(store),
        metrics_(metrics),
        quiet_(services.loop) {}

  net::Task<> serve(net::Exchange& exchange, const Dialect& dialect, std::string id, User user,
                    SharedSettings settings);

  // Those that wait or run, by id, and so the oldest first.
  const ByName<LiveTurn*>& live() const { return live_; }
  net::Task<> until_quiet();
  void fail_all(const Error& error);

 private:
  net::Task<std::optional<Error>> take_steps(net::Exchange& exchange, const Dialect& dialect,
                                             SharedSettings settings, LiveTurn::Owner owner,
                                             LedgerRow& row);
  net::Task<> drive(std::shared_ptr<LiveTurn> live, SharedSettings settings);

  const Services& services_;
  IntentModel& intent_model_;
  Store& store_;
  Metrics& metrics_;
  BodyBudget body_budget_;
  std::size_t open_ = 0;
  ByName<LiveTurn*> live_;
  net::Signal quiet_;
};

}  // namespace tazuna
