#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/chat/request.hpp"
#include "base/util/expiring_cache.hpp"
#include "core/turn/saved_transcript.hpp"

namespace tazuna {

inline constexpr Duration max_kept_time = std::chrono::minutes(30);
inline constexpr ShelfLimits kept_limits = {.bytes_per_user = std::size_t{32} << 20,
                                            .bytes = std::size_t{128} << 20};

// The transcripts of unfinished turns, until the same user sends the same request again.
class KeptTranscripts {
 public:
  struct Sender {
    std::string user;
    std::string session;  // whatever, besides the body, decides the prompt
  };

  static ShelfKey key_of(const Sender& sender, const Request& request);

  void keep(const ShelfKey& key, Unfinished unfinished, std::int64_t now_unix_ms);
  void drop(const ShelfKey& key) { shelf_.take(key); }
  // Each can be claimed once.
  std::optional<Unfinished> claim(const Sender& sender, const Request& request,
                                  std::int64_t now_unix_ms);
  void expire(std::int64_t now_unix_ms) { shelf_.expire(now_unix_ms); }
  void forget(const std::string& user) { shelf_.forget(user); }

  // Across a restart.
  auto items() const { return shelf_.items(); }
  void restore(const ShelfKey& key, Unfinished unfinished, std::int64_t expires_unix_ms);

 private:
  Shelf<Unfinished> shelf_{kept_limits};
};

}  // namespace tazuna
