#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/chat/ledger.hpp"
#include "io/store/database.hpp"

namespace tazuna {

inline constexpr std::size_t max_unwritten = 100'000;

// The database on its own thread, so that the event loop never waits for a disk.
class Store {
 public:
  using Write = std::move_only_function<Stored<>(Database&)>;
  using Ask = std::move_only_function<void(Database&)>;

  explicit Store(Database database);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  // Writes what is left.
  ~Store();

  // Writes go in batches, and one that fails is tried again. Past max_unwritten they are dropped,
  // and so is one that keeps failing while others work.
  void write(Write work);
  void record(LedgerRow row);
  // Runs on the store's thread, once, after the writes that came before it unless it is behind.
  void ask(Ask work);
  bool is_failing() const { return failing_; }
  std::int64_t failures() const { return failures_; }
  std::int64_t dropped() const { return all_dropped_; }

 private:
  struct Batch {
    std::deque<LedgerRow> rows;
    std::deque<Write> writes;

    std::size_t size() const { return rows.size() + writes.size(); }
  };

  bool make_room();
  void run();
  // Writes the backlog's start, and returns whether that worked.
  bool flush(Batch& backlog);
  void write_one_by_one(Batch& backlog);

  Database database_;
  std::mutex mutex_;
  std::condition_variable wake_;
  Batch next_;
  std::vector<Ask> asks_;
  std::size_t unwritten_ = 0;
  std::size_t dropped_ = 0;
  bool stopping_ = false;
  std::atomic<bool> failing_ = false;
  std::atomic<std::int64_t> failures_ = 0;
  std::atomic<std::int64_t> all_dropped_ = 0;
  int failures_in_a_row_ = 0;
  std::chrono::steady_clock::time_point retry_at_;
  std::thread thread_;
};

}  // namespace tazuna
