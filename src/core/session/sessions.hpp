#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/chat/units.hpp"
#include "base/util/expiring_cache.hpp"

namespace tazuna {

inline constexpr CacheLimits session_limits = {.bytes_per_user = std::size_t{64} << 20,
                                               .bytes = std::size_t{256} << 20};
inline constexpr std::size_t max_history_bytes = std::size_t{4} << 20;

// One thing that is remembered for a user: a thought, a kept history, or a tool loop's consent.
struct Memory {
  std::string text;
  Tokens tokens = 0;
};
using SharedMemory = std::shared_ptr<const Memory>;

// What a history has gained that the store has not had. If another gateway has changed the stored
// one meanwhile, these exchanges are added to that.
struct HistoryAddition {
  std::uint64_t number = 0;       // a later addition has a higher one
  SharedMemory base = {};         // the history that it was added to, if there was one
  SharedMemory maybe_saved = {};  // what a write held that may have failed only to confirm
  std::deque<std::string> exchanges = {};
};

// All users' memories. They are read from here, so that no turn waits for the store, which only
// mirrors them. Any thread may use it, since a large prompt gets its memories beside the loop.
class Sessions {
 public:
  struct Change {
    CacheKey key;
    SharedMemory memory;  // none, if it is gone
    std::int64_t expires_unix_ms = 0;
    // Of one that comes from the store. Of one that is gone, the latest that may be deleted.
    std::int64_t revision = INT64_MAX;
    std::optional<HistoryAddition> addition = {};
  };

  SharedMemory find(const CacheKey& key, std::int64_t now_unix_ms) const;
  void put(const CacheKey& key, Memory memory, std::int64_t expires_unix_ms);
  // Puts `extended`, which is `base` and one exchange more. Returns false, and does nothing, if the
  // history is no longer `base`.
  bool extend_history(const Change& extended, const SharedMemory& base, std::string exchange,
                      std::int64_t now_unix_ms);
  // What the store holds, unless a newer one is yet to be written.
  void restore(const Change& stored);
  // The latest of the user's that was restored.
  std::int64_t revision(const std::string& user) const;

  void forget(const std::string& user);
  void expire(std::int64_t now_unix_ms);
  bool has_unsaved_history() const;
  // What the store must do to match. It lets things expire by itself.
  std::vector<Change> take_changes(std::int64_t now_unix_ms);
  // After a write that failed.
  void put_back(Change change);

 private:
  void put_in_cache(const Change& change);

  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
  std::map<std::string, std::int64_t> revisions_;
  ExpiringCache<SharedMemory> cache_{session_limits};
  std::set<CacheKey> changed_;
  std::map<CacheKey, HistoryAddition> additions_;
  std::uint64_t addition_count_ = 0;
};

}  // namespace tazuna
