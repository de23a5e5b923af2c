#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/chat/units.hpp"

namespace tazuna {

// The system's time, for code that has no Loop to ask.
inline std::int64_t unix_ms_now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

inline Duration steady_now() {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

namespace net {

class Loop;

// What an Alarm is made of.
class Timer {
 public:
  Timer() = default;
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  virtual ~Timer() = default;

  virtual void set(Duration from_now) = 0;
  virtual void clear() = 0;
};

// Turns take all their time from here, so that a test can run an hour of them in a moment.
class Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  virtual Duration now() const = 0;  // since any fixed moment
  virtual std::int64_t unix_ms() const = 0;
  virtual std::unique_ptr<Timer> timer(Loop& loop, std::function<void()> ring) = 0;
};

Clock& system_clock();

// Adds up stretches of time. It can be read while it runs.
class Stopwatch {
 public:
  explicit Stopwatch(const Clock& clock) : clock_(clock) {}

  void run(bool running) {
    if (running == started_.has_value()) return;
    earlier_ = elapsed();
    started_ = running ? std::optional(clock_.now()) : std::nullopt;
  }
  void reset() {
    earlier_ = {};
    started_.reset();
  }
  Duration elapsed() const { return earlier_ + (started_ ? clock_.now() - *started_ : Duration()); }

 private:
  const Clock& clock_;
  Duration earlier_ = {};
  std::optional<Duration> started_;
};

}  // namespace net

}  // namespace tazuna
