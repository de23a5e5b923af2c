#pragma once

#include <cstddef>
#include <string>

#include "formats/config/settings.hpp"

namespace tazuna {

// The memory of the bodies that are being read or parsed. After that, the queue's limits hold.
class BodyBudget {
 public:
  static constexpr std::size_t max_bytes = std::size_t{512} << 20;
  static constexpr std::size_t max_bytes_per_user = max_bytes / 2;
  // Bodies up to this size are not counted, since the limit on connections bounds them.
  static constexpr std::size_t uncounted_bytes = std::size_t{64} << 10;

  class Share {
   public:
    Share(BodyBudget& budget, const std::string& user)
        : all_(budget.bytes_), users_(budget.by_user_[user]) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { count(0); }

    // Returns whether that fits.
    bool grow_to(std::size_t bytes) {
      if (bytes <= uncounted_bytes) return true;
      count(bytes);
      return all_ <= max_bytes && users_ <= max_bytes_per_user;
    }

   private:
    void count(std::size_t bytes) {
      all_ += bytes - bytes_;
      users_ += bytes - bytes_;
      bytes_ = bytes;
    }

    std::size_t& all_;
    std::size_t& users_;
    std::size_t bytes_ = 0;
  };

 private:
  std::size_t bytes_ = 0;
  ByName<std::size_t> by_user_;
};

}  // namespace tazuna
