#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/chat/units.hpp"
#include "base/util/enum_names.hpp"

namespace tazuna {

enum class WaitCause : std::uint8_t {
  slot,
  user_limit,  // their limits.concurrent
  team_limit,
  engine_down,
  engine_drained,
  retry,  // the pause after a leg that failed or was turned away
  upload,
  slow_reader,
};
inline constexpr EnumNames<WaitCause, 8> wait_cause_names = {{"slot", "user_limit", "team_limit",
                                                              "engine_down", "engine_drained",
                                                              "retry", "upload", "slow_reader"}};

constexpr bool is_outage(WaitCause cause) {
  return cause == WaitCause::engine_down || cause == WaitCause::engine_drained;
}

struct Wait {
  WaitCause cause;
  Duration start;  // from the turn's arrival
  Duration took;

  bool operator==(const Wait&) const = default;
};

std::string to_json(const std::vector<Wait>& waits);

// What a turn has waited for. Each `now` counts from its arrival.
class WaitLog {
 public:
  // Past this many, a wait is added to the latest one that had its cause.
  static constexpr std::size_t max_listed_apart = 64;

  // From now on it waits for this, or for nothing.
  void set_cause(std::optional<WaitCause> cause, Duration now);
  std::optional<WaitCause> cause() const { return cause_; }

  // These count the wait that goes on too.
  std::vector<Wait> all(Duration now) const;
  Duration total(Duration now) const;
  Duration total_of_outages(Duration now) const;

 private:
  std::vector<Wait> ended_;
  std::optional<WaitCause> cause_;
  Duration since_ = {};
};

}  // namespace tazuna
