#include "io/net/clock.hpp"

#include <boost/asio/steady_timer.hpp>

#include <utility>

#include "io/net/loop.hpp"

namespace tazuna::net {
namespace {

// It outlives its timer while it rings, since ringing may destroy the timer.
struct TimerState : std::enable_shared_from_this<TimerState> {
  TimerState(Loop& loop, std::function<void()> on_ring) : timer(loop), ring(std::move(on_ring)) {}

  void arm() {
    armed = true;
    timer.expires_at(*deadline);
    timer.async_wait([weak = weak_from_this()](boost::system::error_code replaced) {
      if (const auto self = weak.lock(); self && !replaced) self->on_expiry();
    });
  }

  void on_expiry() {
    armed = false;
    if (!deadline) return;
    if (SteadyClock::now() < *deadline) {
      arm();
    } else {
      deadline.reset();
      ring();
    }
  }

  boost::asio::steady_timer timer;
  std::function<void()> ring;
  std::optional<SteadyClock::time_point> deadline;
  bool armed = false;
};

class SystemTimer final : public Timer {
 public:
  SystemTimer(Loop& loop, std::function<void()> ring)
      : state_(std::make_shared<TimerState>(loop, std::move(ring))) {}

  // A later deadline costs no system call: the old one expires, and is then set again.
  void set(Duration from_now) override {
    state_->deadline = SteadyClock::now() + from_now;
    if (!state_->armed || *state_->deadline < state_->timer.expiry()) state_->arm();
  }
  void clear() override { state_->deadline.reset(); }

 private:
  std::shared_ptr<TimerState> state_;
};

class SystemClock final : public Clock {
 public:
  Duration now() const override { return steady_now(); }
  std::int64_t unix_ms() const override { return unix_ms_now(); }
  std::unique_ptr<Timer> timer(Loop& loop, std::function<void()> ring) override {
    return std::make_unique<SystemTimer>(loop, std::move(ring));
  }
};

}  // namespace

Clock& system_clock() {
  static SystemClock clock;
  return clock;
}

}  // namespace tazuna::net
