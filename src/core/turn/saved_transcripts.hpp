#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/chat/request.hpp"
#include "base/util/expiring_cache.hpp"
#include "core/turn/saved_transcript.hpp"

namespace tazuna {

inline constexpr Duration max_saved_time = std::chrono::minutes(30);
inline constexpr CacheLimits saved_transcript_limits = {.bytes_per_user = std::size_t{32} << 20,
                                                        .bytes = std::size_t{128} << 20};

// The transcripts of unfinished turns, until the same user sends the same request again.
class SavedTranscripts {
 public:
  struct Sender {
    std::string user;
    std::string session;  // whatever, besides the body, decides the prompt
  };

  static CacheKey key_of(const Sender& sender, const RequestFields& request);

  void keep(const CacheKey& key, SavedTranscript saved, std::int64_t now_unix_ms);
  void drop(const CacheKey& key) { cache_.take(key); }
  // Each can be claimed once.
  std::optional<SavedTranscript> claim(const CacheKey& key, std::int64_t now_unix_ms);
  bool holds_any_of(const std::string& user) const { return cache_.holds_any_of(user); }
  void expire(std::int64_t now_unix_ms) { cache_.expire(now_unix_ms); }
  void forget(const std::string& user) { cache_.forget(user); }

  // Across a restart.
  auto items() const { return cache_.items(); }
  void restore(const CacheKey& key, SavedTranscript saved, std::int64_t expires_unix_ms);

 private:
  ExpiringCache<SavedTranscript> cache_{saved_transcript_limits};
};

}  // namespace tazuna
