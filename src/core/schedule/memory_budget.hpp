#pragma once

#include <cstddef>
#include <string>

#include "base/chat/error.hpp"
#include "base/util/by_name.hpp"

namespace tazuna {

// The memory of requests and replies outside the queue, which has limits of its own: bodies that
// are being read or prepared, and replies that their clients have yet to read.
class MemoryBudget {
 public:
  static constexpr std::size_t max_bytes = std::size_t{512} << 20;
  static constexpr std::size_t max_bytes_per_user = max_bytes / 2;
  // Past those, each user still has some room for small requests.
  static constexpr std::size_t max_small_bytes = std::size_t{64} << 10;
  static constexpr std::size_t extra_bytes_per_user = std::size_t{64} << 20;

  // One request's part.
  class Share {
   public:
    Share(MemoryBudget& budget, const std::string& user)
        : all_(budget.bytes_), users_(budget.by_user_[user]) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { hold(0); }

    void hold(std::size_t bytes) {
      all_ += bytes - bytes_;
      users_ += bytes - bytes_;
      bytes_ = bytes;
    }
    // If that does not fit, it returns false and holds nothing.
    bool try_to_hold(std::size_t bytes) {
      hold(bytes);
      const bool fits = bytes <= max_small_bytes
                            ? !is_user_out_of_room()
                            : all_ <= max_bytes && users_ <= max_bytes_per_user;
      if (!fits) hold(0);
      return fits;
    }
    bool is_user_out_of_room() const { return users_ > max_bytes_per_user + extra_bytes_per_user; }

   private:
    std::size_t& all_;
    std::size_t& users_;
    std::size_t bytes_ = 0;
  };

 private:
  std::size_t bytes_ = 0;
  ByName<std::size_t> by_user_;
};

inline Error out_of_memory_budget() {
  return {ErrorCode::queue_full,
          "Too many large requests or unread replies are open at once. Read your replies, and send "
          "the request again shortly."};
}

}  // namespace tazuna
