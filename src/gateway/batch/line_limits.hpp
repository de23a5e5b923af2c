#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "gateway/batch/line_turn.hpp"

namespace tazuna {

using HeldLines = std::map<LineId, LineTurn>;

// How many more lines each batch may start at this gateway, and why one may start none.
class LineLimits {
 public:
  // Nothing, if the batch's key is not valid.
  using KeyOf = std::function<const Key*(const OpenBatch&)>;

  LineLimits(const Services& services, Store& store) : services_(services), store_(store) {}

  // Before each shares(): it ends the pauses that are over, and pauses users whose storage is full.
  net::Task<> check_storage(const OpenWork& work);
  // For each of the open batches.
  std::vector<std::int64_t> shares(const OpenWork& work, const HeldLines& lines,
                                   const KeyOf& active_key);
  ByName<std::int64_t> bytes_left_by_user(const OpenWork& work, const HeldLines& lines) const;

  // For a moment, after one of its lines was put off.
  void pause(const std::string& batch, std::string reason);
  // Empty, unless it is paused.
  std::string why_waits(const std::string& batch) const;

 private:
  struct Pause {
    Duration until;
    std::string reason;
  };

  std::int64_t slots() const;
  std::int64_t room_for(const OpenBatch& batch, const Key& key, std::int64_t all_slots,
                        std::int64_t running);

  const Services& services_;
  Store& store_;
  ByName<Pause> pauses_;                 // by batch
  ByName<Duration> storage_checked_at_;  // by user
};

}  // namespace tazuna
