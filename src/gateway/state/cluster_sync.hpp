#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gateway/state/gateway_state.hpp"
#include "gateway/state/state_sync.hpp"

namespace tazuna {

inline constexpr Duration max_wait_for_store = std::chrono::milliseconds(250);
inline constexpr Duration max_wait_for_history = std::chrono::seconds(2);

// What a turn tells and asks the other gateways, by way of a shared store. A turn's wait for
// that is limited, and counts from the start of any silence of the store that is under way.
class ClusterSync final : public StateSync {
 public:
  // `lookups` is a connection of its own, so that no batch of the ledger is in a turn's way.
  ClusterSync(net::Loop& loop, GatewayState& state, Store& store, Store& lookups);

  net::Task<CaughtUp> catch_up(std::string user, std::string turn_id, Limits limits,
                               bool has_history) override;
  void refund(const std::string& user, const std::string& turn_id) override;
  net::Task<> fetch_transcript(CacheKey key) override;
  net::Task<bool> publish(std::optional<Saved> saved, bool has_history) override;
  bool may_wait() const override { return true; }
  void stop() override { refresh_alarm_.reset(); }

 private:
  using PeerDays = std::vector<DayUsage>;

  // `work` runs on the store's thread, and `apply` gets its result on the loop, however late.
  // Returns whether the result was in time, and no error.
  template <typename Work, typename Apply>
  net::Task<bool> look_up(Duration max_wait, Work work, Apply apply);
  Duration wait_left(bool has_history) const;
  void on_saved(const Changes& changes, const Stored<PeerDays>& result);
  net::Task<> publish_what_is_left();
  // Writes what no turn could, and reads what others have learned.
  void refresh();

  net::Loop& loop_;
  GatewayState& state_;
  Store& store_;
  Store& lookups_;
  int open_look_ups_ = 0;
  Duration silent_since_ = {};  // while a look-up is open
  std::multiset<CacheKey> being_saved_;
  std::int64_t failed_saves_ = 0;
  std::set<std::string> accounts_with_quota_;
  std::optional<net::Alarm> refresh_alarm_;
};

}  // namespace tazuna
