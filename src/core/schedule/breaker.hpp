#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "base/chat/units.hpp"

namespace tazuna {

// How long to wait after this many setbacks in a row.
Duration back_off_after(int setbacks);

// An engine's circuit breaker. A failure of the engine's own opens it. It closes after a back-off,
// at one slot, and the slots double as legs make progress: a crash fails every running turn, and
// only a turn that fails alone can be blamed.
class Breaker {
 public:
  // What the breaker needs to remember about one leg.
  struct Pass {
    std::uint64_t number = 0;
    bool began_alone = false;
    std::uint64_t progressed_after_trips = 0;
  };

  Pass begin_leg() { return {++legs_begun_, ++legs_running_ == 1}; }
  void end_leg() { --legs_running_; }
  bool ran_alone(const Pass& pass) const { return pass.began_alone && pass.number == legs_begun_; }

  // For a failure that a request may have caused. It is the engine's only if another user's turn
  // has failed so too, with no progress since.
  bool is_engine_to_blame(const std::string& user);

  // Both return whether the slots changed.
  bool on_progress(Pass& pass);
  bool trip();
  void close() { open_ = false; }

  bool is_open() const { return open_; }
  int legs_running() const { return legs_running_; }
  // Trying again has not helped, so turns should look elsewhere.
  bool keeps_failing() const { return open_ && trips_without_progress_ > 1; }
  Duration back_off() const { return back_off_after(trips_without_progress_); }
  int slots(int configured) const;

 private:
  static constexpr int unlimited = std::numeric_limits<int>::max();

  bool open_ = false;
  int window_ = unlimited;
  int trips_without_progress_ = 0;
  std::uint64_t trips_ = 0;
  std::uint64_t legs_begun_ = 0;
  int legs_running_ = 0;
  std::optional<std::string> last_failed_user_;
};

}  // namespace tazuna
