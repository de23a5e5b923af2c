#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/chat/error.hpp"
#include "base/chat/prompt.hpp"
#include "base/chat/transcript.hpp"
#include "core/session/sessions.hpp"

namespace tazuna {

// One user's responses of the Responses API, which a later request can name instead of sending them
// again. They hold no thought: the session carries that, under its own rules.
class StoredResponses {
 public:
  StoredResponses(Sessions& sessions, std::string user, std::int64_t now_unix_ms)
      : sessions_(sessions), user_(std::move(user)), now_unix_ms_(now_unix_ms) {}

  static bool are_named_by(const Request& request);
  // Puts the previous response's conversation, and the items that are referred to, into the prompt.
  std::optional<Error> add_to(Prompt& prompt) const;
  void keep(const Prompt& prompt, std::string_view turn_id, const Transcript& transcript,
            std::string reply, Duration lifetime);
  // These two take a response's id. The reply is the JSON that keep() was given.
  SharedMemory reply(std::string_view id) const;
  void erase(std::string_view id, Duration lifetime);

 private:
  CacheKey key(std::string_view part, std::string_view turn_id) const;
  // Nothing, if it is not there. It counts what it reads in the prompt's `stored_bytes`.
  std::optional<std::vector<Message>> read(std::string_view part, std::string_view turn_id,
                                           Prompt& prompt) const;
  std::optional<Error> resolve_references(Message& message, Prompt& prompt) const;

  Sessions& sessions_;
  std::string user_;
  std::int64_t now_unix_ms_;
};

}  // namespace tazuna
