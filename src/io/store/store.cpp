#include "io/store/store.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <iterator>
#include <utility>

#include "io/store/ledger.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr std::chrono::milliseconds batch_time(100);
constexpr std::chrono::seconds retry_pause(1);
// Other gateways, and this one's leases, wait while a transaction runs.
constexpr std::ptrdiff_t max_rows_at_once = 1000;

// A batch that has failed this often, in a database that takes other writes, holds a bad one.
constexpr int failures_to_suspect_a_write = 3;

// An exception on the store's thread would end the process.
template <typename Work>
Stored<> in_transaction(Database& database, Work work) {
  return database.transaction([&]() -> Stored<> {
    try {
      return work();
    } catch (const std::exception& cause) {
      return std::unexpected(cause.what());
    }
  });
}

bool takes_writes(Database& database) {
  return in_transaction(database,
                        [&]() -> Stored<> {
                          const auto revision = database.next_revision("write test");
                          return revision ? Stored<>() : std::unexpected(revision.error());
                        })
      .has_value();
}

}  // namespace

Store::Store(Database database) : database_(std::move(database)), thread_([this] { run(); }) {}

Store::~Store() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Store::write(Write work) {
  const std::scoped_lock lock(mutex_);
  if (make_room()) next_.writes.push_back(std::move(work));
}

void Store::record(LedgerRow row) {
  const std::scoped_lock lock(mutex_);
  if (failing_) row.text.reset();  // The backlog is limited by its count, not by its size.
  if (make_room()) next_.rows.push_back(std::move(row));
}

bool Store::make_room() {
  if (unwritten_ == max_unwritten) {
    ++dropped_;
    ++all_dropped_;
    return false;
  }
  if (unwritten_++ == 0) wake_.notify_one();
  return true;
}

void Store::ask(Ask work) {
  const std::scoped_lock lock(mutex_);
  asks_.push_back(std::move(work));
  wake_.notify_one();
}

void Store::run() {
  Batch batch;
  for (bool last = false; !last;) {
    std::unique_lock lock(mutex_);
    const auto urgent = [this] { return stopping_ || !asks_.empty(); };
    wake_.wait(lock, [&] { return urgent() || unwritten_ > 0 || failing_; });
    if (batch.size() == 0 || failing_) wake_.wait_for(lock, batch_time, urgent);
    Batch more = std::exchange(next_, {});
    std::vector<Ask> asks = std::exchange(asks_, {});
    const auto dropped = static_cast<std::int64_t>(std::exchange(dropped_, 0));
    last = stopping_;
    lock.unlock();

    std::ranges::move(more.rows, std::back_inserter(batch.rows));
    std::ranges::move(more.writes, std::back_inserter(batch.writes));
    if (dropped > 0) LogLine("the store is too far behind").with("dropped_writes", dropped).error();
    if ((batch.size() > 0 || failing_) && std::chrono::steady_clock::now() >= retry_at_)
      flush(batch);
    for (Ask& work : asks) {
      try {
        work(database_);
      } catch (const std::exception& cause) {
        LogLine("internal error").with("cause", cause.what()).error();
      }
    }
  }
  while (batch.size() > 0 && flush(batch)) {
  }
  if (batch.size() > 0) {
    LogLine("writes to the store were lost at exit")
        .with("count", static_cast<std::int64_t>(batch.size()))
        .error();
  }
}

bool Store::flush(Batch& backlog) {
  const auto end = backlog.rows.begin() + std::min(std::ssize(backlog.rows), max_rows_at_once);
  std::vector<LedgerRow> rows(std::make_move_iterator(backlog.rows.begin()),
                              std::make_move_iterator(end));
  const Stored<> written = in_transaction(database_, [&] {
    Stored<> done = insert_rows(database_, rows);
    for (Write& work : backlog.writes) {
      if (done) done = work(database_);
    }
    return done;
  });
  const bool was_failing = failing_.exchange(!written);
  if (!written) {
    std::ranges::move(rows, backlog.rows.begin());
    ++failures_;
    retry_at_ = std::chrono::steady_clock::now() + retry_pause;
    if (++failures_in_a_row_ >= failures_to_suspect_a_write) write_one_by_one(backlog);
    if (!was_failing) {
      LogLine("cannot write to the store; check its disk, lock or server. Retrying")
          .with("cause", written.error())
          .error();
    }
    return false;
  }
  failures_in_a_row_ = 0;
  if (was_failing) LogLine("the store has caught up").info();
  backlog.rows.erase(backlog.rows.begin(), end);
  const std::size_t count = rows.size() + std::exchange(backlog.writes, {}).size();
  const std::scoped_lock lock(mutex_);
  unwritten_ -= count;
  return true;
}

// So that one write which always fails does not hold up all later ones for good.
void Store::write_one_by_one(Batch& backlog) {
  const auto is_settled = [&](auto write) {
    const Stored<> written = in_transaction(database_, write);
    if (!written && !takes_writes(database_)) return false;
    // Once more, in case the database has come back just now.
    if (!written && !in_transaction(database_, write)) {
      ++all_dropped_;
      LogLine("the store refuses a write, which is dropped").with("cause", written.error()).error();
    }
    const std::scoped_lock lock(mutex_);
    --unwritten_;
    return true;
  };
  if (!takes_writes(database_)) return;
  for (auto left = std::min(std::ssize(backlog.rows), max_rows_at_once); left > 0; --left) {
    if (!is_settled([&] { return insert_rows(database_, std::vector{backlog.rows.front()}); }))
      return;
    backlog.rows.pop_front();
  }
  for (; !backlog.writes.empty(); backlog.writes.pop_front()) {
    if (!is_settled([&] { return backlog.writes.front()(database_); })) return;
  }
}

}  // namespace tazuna
