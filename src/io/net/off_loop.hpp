#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <optional>
#include <type_traits>

#include "io/net/loop.hpp"
#include "io/store/store.hpp"

namespace tazuna {

// Waits for a value from another thread. `start` is given a function to call there, once, with it.
template <typename Value, typename Start>
net::Task<Value> from_other_thread(net::Loop& loop, Start start) {
  const auto keep_running = boost::asio::make_work_guard(loop);
  std::optional<Value> result;
  net::Signal ready(loop);
  start([&](Value value) {
    net::post(loop, [&, found = std::move(value)]() mutable {
      result = std::move(found);
      ready.notify();
    });
  });
  while (!result) co_await ready.wait();
  co_return *std::move(result);
}

// What `work` returns on the store's thread.
template <typename Work>
auto ask_store(net::Loop& loop, Store& store, Work work) {
  return from_other_thread<std::invoke_result_t<Work, Database&>>(
      loop, [&store, work](auto deliver) {
        store.ask([&work, deliver](Database& database) { deliver(work(database)); });
      });
}

}  // namespace tazuna
