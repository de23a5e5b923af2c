#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/chat/units.hpp"
#include "base/util/expiring_cache.hpp"

namespace tazuna {

inline constexpr CacheLimits session_limits = {.bytes_per_user = std::size_t{64} << 20,
                                               .bytes = std::size_t{256} << 20};

// One thing that is remembered for a user: a thought, or a kept history.
struct Memory {
  std::string text;
  Tokens tokens = 0;
};

// All users' memories. They are read from here, so that no turn waits for the store, which only
// mirrors them.
class Sessions {
 public:
  struct Change {
    CacheKey key;
    std::optional<Memory> memory;  // none, if it is gone
    std::int64_t expires_unix_ms = 0;
    std::int64_t revision = 0;  // of one that comes from the store
  };

  const Memory* find(const CacheKey& key, std::int64_t now_unix_ms) const;
  void put(const CacheKey& key, Memory memory, std::int64_t expires_unix_ms);
  // What the store holds, unless a newer one is yet to be written.
  void restore(Change stored);
  // The latest of the user's that was restored.
  std::int64_t revision(const std::string& user) { return revisions_[user]; }
  void forget(const std::string& user) { cache_.forget(user); }
  // After a write that failed.
  void mark_changed(const CacheKey& key) { changed_.insert(key); }
  void expire(std::int64_t now_unix_ms) { cache_.expire(now_unix_ms); }
  // What the store must do to match. It lets things expire by itself.
  std::vector<Change> take_changes(std::int64_t now_unix_ms);

 private:
  void put_in_cache(const CacheKey& key, Memory memory, std::int64_t expires_unix_ms);

  std::map<std::string, std::int64_t> revisions_;
  ExpiringCache<Memory> cache_{session_limits};
  std::set<CacheKey> changed_;
};

}  // namespace tazuna
