#include "io/net/loop.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <exception>
#include <optional>

#include "io/telemetry/log.hpp"

namespace tazuna::net {

namespace asio = boost::asio;

void spawn(Loop& loop, Task<> task) {
  asio::co_spawn(loop.get_executor(), std::move(task), [](const std::exception_ptr& escaped) {
    try {
      if (escaped) std::rethrow_exception(escaped);
    } catch (const std::exception& error) {
      LogLine("internal error").with("cause", error.what()).error();
    }
  });
}

void post(Loop& loop, std::move_only_function<void()> work) {
  asio::post(loop, std::move(work));
}

void post_to_worker(std::move_only_function<void()> work) {
  static asio::thread_pool worker(1);
  asio::post(worker, std::move(work));
}

Task<> Signal::wait() {
  constexpr asio::use_awaitable_t<Executor> token;
  return asio::async_initiate<decltype(token), void()>(
      [this](auto resume) { waiters_.emplace_back(std::move(resume)); }, token);
}

void Signal::notify() {
  for (auto& waiter : waiters_) net::post(loop_, std::move(waiter));
  waiters_.clear();
}

void Signal::notify_now() {
  if (waiters_.size() != 1) {
    notify();
    return;
  }
  auto waiter = std::move(waiters_.back());
  waiters_.clear();
  waiter();
}

struct Alarm::State : std::enable_shared_from_this<State> {
  State(Loop& loop, std::function<void()> on_ring) : timer(loop), ring(std::move(on_ring)) {}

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
    if (Clock::now() < *deadline) {
      arm();
    } else {
      deadline.reset();
      ring();
    }
  }

  asio::steady_timer timer;
  std::function<void()> ring;
  std::optional<Clock::time_point> deadline;
  bool armed = false;
};

Alarm::Alarm(Loop& loop, std::function<void()> ring)
    : state_(std::make_shared<State>(loop, std::move(ring))) {}

Alarm::~Alarm() = default;

void Alarm::set(Duration from_now) {
  state_->deadline = Clock::now() + from_now;
  if (!state_->armed || *state_->deadline < state_->timer.expiry()) state_->arm();
}

void Alarm::clear() {
  state_->deadline.reset();
}

}  // namespace tazuna::net
