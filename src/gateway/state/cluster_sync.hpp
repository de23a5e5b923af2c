#pragma once

#include <optional>
#include <string>

#include "gateway/state/gateway_state.hpp"
#include "gateway/state/state_sync.hpp"

namespace tazuna {

inline constexpr Duration max_wait_for_store = std::chrono::milliseconds(250);

// What a turn tells and asks the other gateways, by way of a shared store. No turn waits for that
// longer than max_wait_for_store, and while a reply is overdue none waits at all.
class ClusterSync final : public StateSync {
 public:
  // `lookups` is a connection of its own, so that no batch of the ledger is in a turn's way.
  ClusterSync(net::Loop& loop, GatewayState& state, Store& store, Store& lookups);

  net::Task<bool> catch_up(std::string user, std::string turn_id, Limits limits) override;
  void refund(const std::string& user, const std::string& turn_id) override;
  net::Task<> fetch_transcript(CacheKey key) override;
  net::Task<> publish(std::optional<Saved> saved) override;
  bool may_wait() const override { return true; }
  void stop() override { refresh_alarm_.reset(); }

 private:
  // `work` runs on the store's thread, and `apply` gets its result on the loop, however late.
  template <typename Work, typename Apply>
  net::Task<> look_up(Work work, Apply apply);
  // Writes what no turn could, and reads what others have learned.
  void refresh();

  net::Loop& loop_;
  GatewayState& state_;
  Store& store_;
  Store& lookups_;
  int overdue_ = 0;
  std::optional<net::Alarm> refresh_alarm_;
};

}  // namespace tazuna
