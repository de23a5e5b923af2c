#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/chat/intent.hpp"
#include "base/chat/prompt.hpp"
#include "base/util/expiring_cache.hpp"

namespace tazuna {

inline constexpr Duration max_consent_age = std::chrono::hours(24);
inline constexpr CacheLimits consent_limits = {.bytes_per_user = std::size_t{4} << 20,
                                               .bytes = std::size_t{32} << 20};

// What was decided about a user's words, in memory only.
class Consents {
 public:
  struct Words {
    std::string_view user;
    std::string_view prose;
  };

  // The intent model's verdict, or why there was none.
  std::optional<Intent> verdict(const Words& words, std::int64_t now_unix_ms) const;
  void keep_verdict(const Words& words, const Intent& verdict, std::int64_t now_unix_ms);

  // The consent of the turn whose tool calls this prompt answers.
  std::optional<Consent> of_loop(const Words& words, const Prompt& prompt,
                                 std::int64_t now_unix_ms) const;
  void keep_for_loop(const Words& words, std::string_view turn_id, Consent consent,
                     std::int64_t now_unix_ms);

  void expire(std::int64_t now_unix_ms) { cache_.expire(now_unix_ms); }
  void forget(const std::string& user) { cache_.forget(user); }

 private:
  ExpiringCache<Consent> cache_{consent_limits};
};

}  // namespace tazuna
