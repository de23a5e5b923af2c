#pragma once

#include <utility>  // Boost 1.81's awaitable.hpp needs it first.

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <functional>
#include <memory>
#include <vector>

#include "base/chat/units.hpp"
#include "io/net/clock.hpp"
#include "io/net/workers.hpp"

// The one event loop, and the two ways to wait on it. Nothing here uses Asio's cancellation: a
// wait is ended by closing its socket or notifying its signal, so clean-up always runs.

namespace tazuna::net {

// One thread runs it.
class Loop : public boost::asio::io_context {
 public:
  explicit Loop(Clock& clock = system_clock(), int worker_threads = Workers::usual_threads)
      : io_context(1), clock_(clock), workers_(worker_threads) {}

  Clock& clock() const { return clock_; }
  Workers& workers() { return workers_; }

 private:
  Clock& clock_;
  Workers workers_;
};

using Executor = Loop::executor_type;  // Asio's default erases its type, at a cost for each chunk.
using SteadyClock = std::chrono::steady_clock;

template <typename T = void>
using Task = boost::asio::awaitable<T, Executor>;

// Runs a task once the caller has returned to the loop, so never in the middle of its work. An
// exception that escapes it is logged.
void spawn(Loop& loop, Task<> task);
// May be called from any thread.
void post(Loop& loop, std::move_only_function<void()> work);

// Wakes whoever waits. It remembers nothing, so wait in a loop that tests a condition.
class Signal {
 public:
  explicit Signal(Loop& loop) : loop_(loop) {}

  Task<> wait();
  void notify();
  // A lone waiter runs before it returns, which saves a trip through the loop.
  void notify_now();

 private:
  Loop& loop_;
  std::vector<std::move_only_function<void()>> waiters_;
};

// A deadline that is cheap to push back, as is done for every chunk.
class Alarm {
 public:
  Alarm(Loop& loop, std::function<void()> ring)
      : timer_(loop.clock().timer(loop, std::move(ring))) {}

  void set(Duration from_now) { timer_->set(from_now); }
  void clear() { timer_->clear(); }

 private:
  std::unique_ptr<Timer> timer_;
};

}  // namespace tazuna::net
