#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/chat/intent.hpp"
#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/live_turn.hpp"

namespace tazuna {

// The small model that reads what the rules cannot. No turn waits for it longer than
// intent.timeout.
class IntentModel {
 public:
  struct Reply {
    Intent intent;  // its verdict, or only a source that says why there is none
    InternalRecord record;
  };

  explicit IntentModel(Fleet& fleet) : fleet_(fleet) {}

  net::Task<Reply> ask(SharedSettings settings, std::string_view prose, const TurnOwner& owner,
                       Priority priority);

  // Has the engine load the model and read the instructions, which can take longer than a deadline.
  void warm(const SharedSettings& settings);
  // The same, for a caller that waits for it.
  net::Task<> run_warm_up(SharedSettings settings);
  void stop() const { stop_.cancel(); }

 private:
  Fleet& fleet_;
  CancelToken stop_;
  bool is_warming_ = false;
  std::optional<Duration> warmed_at_;
  std::int64_t late_verdicts_ = 0;
};

}  // namespace tazuna
