#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/chat/prompt.hpp"
#include "base/util/expiring_cache.hpp"

namespace tazuna {

inline constexpr Duration max_prefix_age = std::chrono::hours(1);
inline constexpr CacheLimits prefix_limits = {.bytes_per_user = std::size_t{4} << 20,
                                              .bytes = std::size_t{16} << 20};

// Which engine served each conversation last, and so may still have its prompt in a cache. A wrong
// guess costs only time, so a conversation with no id is known by its opening alone.
class Prefixes {
 public:
  static CacheKey key_of(const std::string& user, std::string_view session_id,
                         const Prompt& prompt);

  // The engine's name. A conversation's first turn has none.
  std::optional<std::string> holder(const CacheKey& key, const Prompt& prompt,
                                    std::int64_t now_unix_ms) const;
  void note(const CacheKey& key, std::string engine, std::int64_t now_unix_ms);
  void expire(std::int64_t now_unix_ms) { cache_.expire(now_unix_ms); }

 private:
  ExpiringCache<std::string> cache_{prefix_limits};
};

}  // namespace tazuna
