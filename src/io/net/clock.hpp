#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "base/chat/units.hpp"

namespace tazuna {

inline std::int64_t unix_ms_now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

inline Duration steady_now() {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

// Adds up stretches of time. It can be read while it runs.
class Stopwatch {
 public:
  void run(bool running) {
    if (running == started_.has_value()) return;
    earlier_ = elapsed();
    started_ = running ? std::optional(Clock::now()) : std::nullopt;
  }
  Duration elapsed() const {
    return earlier_ +
           (started_ ? std::chrono::floor<Duration>(Clock::now() - *started_) : Duration());
  }

 private:
  using Clock = std::chrono::steady_clock;

  Duration earlier_ = {};
  std::optional<Clock::time_point> started_;
};

}  // namespace tazuna
