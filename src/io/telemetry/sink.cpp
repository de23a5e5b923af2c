#include "io/telemetry/sink.hpp"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace tazuna {
namespace {

constexpr std::size_t max_unwritten_bytes = std::size_t{4} << 20;
constexpr std::chrono::milliseconds pause_between_writes(10);
constexpr std::chrono::seconds max_flush_time(1);

class Sink {
 public:
  Sink() {
    std::thread([this] { run(); }).detach();
  }

  bool add(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    if (lines_.size() > max_unwritten_bytes) return false;
    lines_ += line;
    if (!std::exchange(busy_, true)) changed_.notify_all();
    return true;
  }

  void flush() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, max_flush_time, [this] { return !busy_; });
  }

 private:
  // Under load, waking for each line would cost a tenth of a turn.
  void run() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return busy_; });
      const std::string lines = std::exchange(lines_, {});
      lock.unlock();
      for (std::string_view rest = lines; !rest.empty();) {
        const ssize_t written = ::write(STDERR_FILENO, rest.data(), rest.size());
        rest.remove_prefix(written > 0 ? static_cast<std::size_t>(written) : rest.size());
      }
      std::this_thread::sleep_for(pause_between_writes);
      lock.lock();
      busy_ = !lines_.empty();
      if (!busy_) changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string lines_;
  bool busy_ = false;
};

Sink& sink() {
  static Sink* const never_destroyed = new Sink();  // Its thread may be stuck in a write at exit.
  return *never_destroyed;
}

}  // namespace

bool write_to_log(std::string_view line) {
  return sink().add(line);
}

void flush_log() {
  sink().flush();
}

}  // namespace tazuna
