#pragma once

#include <boost/asio/executor_work_guard.hpp>

#include <cstddef>
#include <functional>
#include <future>
#include <string>
#include <type_traits>
#include <utility>

#include "io/net/loop.hpp"
#include "io/store/statements.hpp"
#include "io/store/store.hpp"

namespace tazuna {

// The slowest work on this much of a request takes about 20 ms.
inline constexpr std::size_t max_bytes_worked_on_loop = std::size_t{128} << 10;

// Waits for what `work` returns or throws on another thread. `start` takes it there: it is given a
// job to call, once, with the arguments of `work`.
template <typename... Arguments, typename Work, typename Start>
net::Task<std::invoke_result_t<Work&, Arguments...>> on_other_thread(net::Loop& loop, Work work,
                                                                     Start start) {
  const auto keep_running = boost::asio::make_work_guard(loop);
  std::packaged_task<std::invoke_result_t<Work&, Arguments...>(Arguments...)> task(std::ref(work));
  net::Signal done(loop);
  start([&](Arguments... arguments) {
    task(arguments...);
    net::post(loop, [&done] { done.notify(); });
  });
  co_await done.wait();
  co_return task.get_future().get();
}

// `work` gets the database, on the store's thread.
template <typename Work>
auto ask_store(net::Loop& loop, Store& store, Work work) {
  return on_other_thread<Database&>(loop, std::move(work), [&store](auto job) { store.ask(job); });
}

// The same, as in transact(): `work` takes Statements and returns a Result.
template <typename Work>
auto ask_in_transaction(net::Loop& loop, Store& store, Database::Transaction kind, Work work) {
  return ask_store(loop, store, [kind, work = std::move(work)](Database& database) {
    return transact(database, kind, work);
  });
}

// Runs one user's work beside the loop. The loop must leave alone what that reads or changes.
class OffLoop {
 public:
  // `copies` is how many turns do the same work at the same moment.
  OffLoop(net::Loop& loop, const std::string& user, int copies = 1)
      : loop_(loop),
        user_(user),
        max_bytes_on_loop_(max_bytes_worked_on_loop / static_cast<std::size_t>(copies)) {}

  template <typename Work>
  auto run(Work work) const {
    return on_other_thread(loop_, std::move(work), [&loop = loop_, &user = user_](auto job) {
      loop.workers().post(user, job);
    });
  }

  // For work that takes time in `bytes`. If they are few, it is done on the loop after all.
  template <typename Work>
  net::Task<std::invoke_result_t<Work&>> run_if_large(std::size_t bytes, Work work) const {
    if (bytes <= max_bytes_on_loop_) co_return work();
    co_return co_await run(std::move(work));
  }

  // The same, for work that mostly copies or hashes them. Going to another thread and back costs as
  // much as that does on a request of some hundred kilobytes.
  template <typename Work>
  auto run_if_huge(std::size_t bytes, Work work) const {
    constexpr std::size_t times_quicker = 8;
    return run_if_large(bytes / times_quicker, std::move(work));
  }

 private:
  net::Loop& loop_;
  const std::string& user_;
  std::size_t max_bytes_on_loop_;
};

}  // namespace tazuna
