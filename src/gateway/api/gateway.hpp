#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/schedule/memory_budget.hpp"
#include "formats/config/settings.hpp"
#include "formats/dialect/dialect.hpp"
#include "gateway/api/authenticator.hpp"
#include "gateway/api/open_turns.hpp"
#include "gateway/api/span_exporter.hpp"
#include "gateway/api/user_call.hpp"
#include "gateway/batch/batch_runner.hpp"
#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/lease_renewer.hpp"
#include "gateway/pipeline/services.hpp"
#include "io/net/exchange.hpp"
#include "io/store/store.hpp"

namespace tazuna {

// The client API: its routes, and all that serves them.
class Gateway {
 public:
  // `lookups` is a second connection, given if other gateways may share the store.
  Gateway(net::Loop& loop, StoredKeys keys, GatewayState state, Store& store, Store* lookups);
  // Before anything else.
  void start(Settings settings);
  // For the turns that come from now on.
  void configure(Settings settings);

  net::Task<> handle(net::Exchange& exchange);

  void set_drained(const std::string& engine, bool is_drained);

  const SharedSettings& settings() const { return settings_; }
  const Services& services() const { return services_; }
  Authenticator& authenticator() { return authenticator_; }
  Metrics& metrics() { return metrics_; }
  const SpanExporter& spans() const { return spans_; }
  BatchRunner& batches() { return batches_; }
  AuthFailures& auth_failures() { return auth_failures_; }
  // Lets go of its batches, and waits until no request is being read or served.
  net::Task<> until_quiet();
  // Or until stop().
  net::Task<> until_an_engine_was_checked();
  // Once the turns are over. It ends all that would keep the loop running.
  void stop();

 private:
  // For any path that starts no turn. One that is unknown gets a 404.
  net::Task<Result<std::string>> answer_query(net::Exchange& exchange);
  Result<std::string> answer_health_check(net::Exchange& exchange) const;
  // Until its result is destroyed.
  auto count_as_open();
  net::Task<> serve(net::Exchange& exchange, const Dialect& dialect, std::string id, Key key);
  // Returns whether it has replied. If not, the arrival has a refusal.
  net::Task<bool> take_in_background(net::Exchange& exchange, Key key, Arrival& arrival);
  net::Task<> serve_user_call(net::Exchange& exchange);
  UserCall user_call(net::Exchange& exchange, Key key, SharedSettings settings);
  void end_turns_with_no_key();
  net::Task<> follow_engines();
  void on_engines_changed();
  void take_models_from(const Engine& engine);
  void warm_if_it_came_up(const Engine& engine);

  net::Loop& loop_;
  Store& store_;
  SharedSettings settings_;
  std::int64_t started_unix_s_;
  GatewayState state_;
  std::optional<StateWriter> state_writer_;
  std::unique_ptr<StateSync> sync_;
  Metrics metrics_;
  AuthFailures auth_failures_;
  Authenticator authenticator_;
  MemoryBudget memory_;
  Fleet fleet_;
  std::optional<LeaseRenewer> lease_renewer_;
  IntentModel intent_model_;
  PromptCounter prompt_counter_;
  RunningTurns turns_;
  SpanExporter spans_;
  TurnRecorder recorder_;
  Services services_;
  std::optional<OpenTurnsWriter> open_turns_writer_;
  BatchRunner batches_;

  std::set<std::string> engines_up_;
  std::size_t open_requests_ = 0;
  bool engine_checked_ = false;
  bool stopped_ = false;
  net::Signal changed_;  // for the two until_ functions
};

}  // namespace tazuna
