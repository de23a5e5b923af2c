#include "io/net/loop.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <exception>

#include "io/telemetry/log.hpp"

namespace tazuna::net {

namespace asio = boost::asio;

void spawn(Loop& loop, Task<> task) {
  // By itself, co_spawn would start the task before it returns.
  post(loop, [&loop, posted = std::move(task)]() mutable {
    asio::co_spawn(loop.get_executor(), std::move(posted), [](const std::exception_ptr& escaped) {
      try {
        if (escaped) std::rethrow_exception(escaped);
      } catch (const std::exception& error) {
        LogLine("internal error").with("cause", error.what()).error();
      }
    });
  });
}

void post(Loop& loop, std::move_only_function<void()> work) {
  asio::post(loop.get_executor(), std::move(work));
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

}  // namespace tazuna::net
