#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "io/net/loop.hpp"

namespace tazuna {

// Time that passes only when the loop has nothing to do, and then jumps to the next deadline.
class VirtualClock final : public net::Clock {
 public:
  Duration now() const override { return now_; }
  std::int64_t unix_ms() const override { return start_unix_ms + now_.count(); }
  std::unique_ptr<net::Timer> timer(net::Loop& /*loop*/, std::function<void()> ring) override {
    return std::make_unique<VirtualTimer>(*this, std::move(ring));
  }

  // Until `is_done`, or until nothing is left to happen.
  void run(net::Loop& loop, const std::function<bool()>& is_done) {
    while (true) {
      loop.restart();
      loop.poll();
      if (is_done() || deadlines_.empty()) return;
      now_ = deadlines_.begin()->first;
      deadlines_.begin()->second->ring();
    }
  }

 private:
  static constexpr std::int64_t start_unix_ms = 1'800'000'000'000;

  class VirtualTimer;
  using Deadlines = std::multimap<Duration, VirtualTimer*>;

  class VirtualTimer final : public net::Timer {
   public:
    VirtualTimer(VirtualClock& clock, std::function<void()> ring)
        : clock_(clock), ring_(std::move(ring)) {}
    VirtualTimer(const VirtualTimer&) = delete;
    VirtualTimer& operator=(const VirtualTimer&) = delete;
    ~VirtualTimer() override { clear(); }

    void set(Duration from_now) override {
      clear();
      deadline_ = clock_.deadlines_.emplace(clock_.now_ + from_now, this);
    }
    void clear() override {
      if (deadline_) clock_.deadlines_.erase(*deadline_);
      deadline_.reset();
    }
    void ring() {
      clear();
      const std::function<void()> action = ring_;  // It may destroy this timer.
      action();
    }

   private:
    VirtualClock& clock_;
    std::function<void()> ring_;
    std::optional<Deadlines::iterator> deadline_;
  };

  Duration now_ = {};
  Deadlines deadlines_;
};

inline net::Task<> sleep_for(net::Loop& loop, Duration time) {
  net::Signal over(loop);
  net::Alarm alarm(loop, [&] { over.notify(); });
  alarm.set(time);
  co_await over.wait();
}

}  // namespace tazuna
