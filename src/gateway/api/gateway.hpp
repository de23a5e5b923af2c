#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "formats/config/settings.hpp"
#include "gateway/api/authenticator.hpp"
#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/lease_renewer.hpp"
#include "gateway/fleet/queue.hpp"
#include "gateway/pipeline/serve_turn.hpp"
#include "io/net/exchange.hpp"
#include "io/store/store.hpp"

namespace tazuna {

// The client API: its routes, and all that serves them.
class Gateway {
 public:
  // `lookups` is a second connection, given if other gateways may share the store.
  Gateway(net::Loop& loop, Settings settings, StoredKeys keys, GatewayState state, Store& store,
          Store* lookups);
  // For the turns that come from now on.
  void configure(Settings settings);

  net::Task<> handle(net::Exchange& exchange);

  const SharedSettings& settings() const { return settings_; }
  const Services& services() const { return services_; }
  Authenticator& authenticator() { return authenticator_; }
  Metrics& metrics() { return metrics_; }
  AuthFailures& auth_failures() { return auth_failures_; }
  Turns& turns() { return turns_; }
  net::Task<> until_an_engine_was_checked();
  // Once the turns are over. It ends all that would keep the loop running.
  void stop();

 private:
  // The paths that are no turn.
  Result<std::string> answer_query(net::Exchange& exchange) const;
  void on_engine_checked(const Engine& engine);
  void warm_if_it_came_up(const Engine& engine);

  SharedSettings settings_;
  std::int64_t started_unix_s_;
  bool engine_checked_ = false;
  std::set<std::string> engines_up_;
  net::Signal checked_;
  GatewayState state_;
  std::optional<StateWriter> state_writer_;
  Metrics metrics_;
  AuthFailures auth_failures_;
  Authenticator authenticator_;
  Queue queue_;
  Fleet fleet_;
  std::optional<ClusterSync> peers_;
  Services services_;
  IntentModel intent_model_;
  Turns turns_;
  std::optional<LeaseRenewer> lease_renewer_;
};

}  // namespace tazuna
