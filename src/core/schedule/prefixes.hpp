#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/chat/request.hpp"
#include "base/util/expiring_cache.hpp"

namespace tazuna {

inline constexpr Duration max_prefix_age = std::chrono::hours(1);
inline constexpr ShelfLimits prefix_limits = {.bytes_per_user = std::size_t{4} << 20,
                                              .bytes = std::size_t{16} << 20};

// Which engine served each conversation last, and so may still have its prompt in a cache. A wrong
// guess costs only time, so a conversation with no id is known by its opening alone.
class Prefixes {
 public:
  static ShelfKey key_of(const std::string& user, std::string_view session_id,
                         const Request& request);

  // The engine's name. A conversation's first turn has none.
  std::optional<std::string> holder(const ShelfKey& key, const Request& request,
                                    std::int64_t now_unix_ms) const;
  void note(const ShelfKey& key, std::string engine, std::int64_t now_unix_ms);
  void expire(std::int64_t now_unix_ms) { shelf_.expire(now_unix_ms); }

 private:
  Shelf<std::string> shelf_{prefix_limits};
};

}  // namespace tazuna
