#pragma once

#include <string>

#include "gateway/pipeline/services.hpp"

namespace tazuna {

// Sets a hook for as long as it lives, since what the hook calls lives no longer.
class ScopedHook {
 public:
  ScopedHook(std::function<void()>& hook, std::function<void()> action) : hook_(hook) {
    hook_ = std::move(action);
  }
  ScopedHook(const ScopedHook&) = delete;
  ScopedHook& operator=(const ScopedHook&) = delete;
  ~ScopedHook() { hook_ = nullptr; }

 private:
  std::function<void()>& hook_;
};

// A question of the gateway's own to a model. It has none of a profile's guards.
class InternalTurn {
 public:
  // `body` is a chat request, and `owner` says for whom and whether it may queue.
  InternalTurn(const Services& services, LiveTurn::Owner owner, Priority priority,
               std::string body);

  // The answer. The time in the queue does not count against `timeout`.
  net::Task<Result<std::string>> run(const Settings& settings, Duration timeout);
  void cancel() { live_.cancel(); }

  bool was_cancelled() const { return live_.turn.state() == Turn::State::cancelled; }
  bool was_late() const { return was_late_; }
  void record(InternalRecord& record, std::string_view outcome) const;

 private:
  InternalTurn(const Services& services, LiveTurn::Owner owner, Priority priority,
               const Request& request);

  const Services& services_;
  LiveTurn live_;
  Stopwatch watch_;
  bool was_late_ = false;
};

}  // namespace tazuna
