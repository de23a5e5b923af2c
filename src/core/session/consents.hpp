#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/chat/intent.hpp"
#include "base/chat/prompt.hpp"
#include "core/session/sessions.hpp"

namespace tazuna {

inline constexpr Duration max_consent_age = std::chrono::hours(24);
inline constexpr CacheLimits verdict_limits = {.bytes_per_user = std::size_t{4} << 20,
                                               .bytes = std::size_t{32} << 20};

// What a user typed in one message.
struct UsersWords {
  std::string_view user;
  std::string_view prose;
};

// The consent of the turn whose tool calls this prompt answers. It is kept among the user's
// memories, so every gateway has it.
std::optional<Consent> consent_of_loop(const Sessions& sessions, const UsersWords& words,
                                       const Prompt& prompt, std::int64_t now_unix_ms);
void keep_for_loop(Sessions& sessions, const UsersWords& words, std::string_view turn_id,
                   const Consent& consent, std::int64_t now_unix_ms);

// Answers that the gateway ended with its offer of the web. A model can be led to write the same
// line, so only a record shows that the offer was the gateway's.
void keep_offer(Sessions& sessions, std::string_view user, std::string_view answer,
                std::int64_t now_unix_ms);
bool was_offer(const Sessions& sessions, std::string_view user, std::string_view answer,
               std::int64_t now_unix_ms);

// The intent model's verdicts, or why there was none. In memory only.
class Verdicts {
 public:
  std::optional<Intent> find(const UsersWords& words, std::int64_t now_unix_ms) const;
  void keep(const UsersWords& words, const Intent& verdict, std::int64_t now_unix_ms);

  void expire(std::int64_t now_unix_ms) { cache_.expire(now_unix_ms); }
  void forget(const std::string& user) { cache_.forget(user); }

 private:
  ExpiringCache<Intent> cache_{verdict_limits};
};

}  // namespace tazuna
