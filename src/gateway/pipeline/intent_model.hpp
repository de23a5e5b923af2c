#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "base/chat/intent.hpp"
#include "gateway/pipeline/services.hpp"

namespace tazuna {

// The small model in front. No turn waits for it longer than intent.timeout.
class IntentModel {
 public:
  struct Asker {
    LiveTurn::Owner owner;
    Priority priority;
    std::function<void()>& cancel;  // is set while the model is being asked
    InternalRecord& record;
  };

  explicit IntentModel(const Services& services) : services_(services) {}

  // Its verdict, or only a basis that says why there is none.
  net::Task<Intent> ask(SharedSettings settings, std::string_view prose, Asker asker);

  // Has the engine load the model and read the instructions, which can take longer than a deadline.
  void warm(const SharedSettings& settings);
  void stop();

 private:
  net::Task<> run_warm_up(SharedSettings settings);

  const Services& services_;
  std::function<void()> cancel_warm_up_;
  std::optional<Duration> warmed_at_;
  std::int64_t late_verdicts_ = 0;
  bool stopped_ = false;
};

}  // namespace tazuna
