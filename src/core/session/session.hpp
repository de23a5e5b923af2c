#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/chat/prompt.hpp"
#include "base/chat/transcript.hpp"
#include "core/session/sessions.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

inline constexpr Tokens max_carried_tokens = 1024;  // across user messages

// What a client said about which conversation this is.
struct SessionIds {
  std::string id = {};
  bool is_own_header = false;  // X-Session-Id, the only one under which history is kept
  bool may_be_shared = false;  // prompt_cache_key, which clients also use for many conversations
};

// One turn's view of its user's memories.
class Session {
 public:
  Session(Sessions& sessions, std::string user, const Profile& profile, SessionIds ids);

  bool keeps_history() const { return settings_.keep_history && ids_.is_own_header; }
  std::size_t history_bytes(std::int64_t now_unix_ms) const;
  // Puts the kept messages before the client's new ones.
  void add_history(Prompt& prompt, std::int64_t now_unix_ms);
  // The session and the history that was added, as one text.
  std::string state() const { return ids_.id + history_digest_; }
  // Sets `recalled` on the messages, within what a context of this size has room for.
  void add_thoughts(Prompt& prompt, std::optional<Tokens> context, std::int64_t now_unix_ms);
  // After an answer. `prompt` is the one that the two above were given.
  void remember(const Prompt& prompt, std::string_view turn_id, const Transcript& transcript,
                std::int64_t now_unix_ms);

 private:
  void carry_within_loop(Prompt& prompt, std::optional<Tokens> context, Tokens room) const;
  std::optional<Memory> earlier_thought(std::span<const Message> before) const;
  void put_unless_ambiguous(const CacheKey& place, Memory thought);
  void extend_history(const Prompt& prompt, Message reply);

  bool has_own_id() const { return !ids_.id.empty() && !ids_.may_be_shared; }
  // A thought that is carried past a user's message is text in that message. The model could
  // quote it, so a hidden one is carried only if the operator allows it.
  bool carries_across_messages() const {
    return shows_thought_ || (settings_.carry_hidden_thinking && !ids_.id.empty());
  }
  CacheKey key(std::string_view kind, std::string_view what = {}) const;
  SharedMemory find(const CacheKey& key) const { return sessions_.find(key, now_unix_ms_); }
  void put(const CacheKey& key, Memory memory);

  Sessions& sessions_;
  std::string user_;
  SessionSettings settings_;
  bool shows_thought_;
  bool may_think_;
  SessionIds ids_;
  std::int64_t now_unix_ms_ = 0;
  std::string history_digest_;
  std::size_t kept_messages_ = 0;  // that add_history() added, less the system's
};

// Takes out some of what a session added, when the prompt is too long: first the thoughts, then
// the older half of the kept history. Returns whether there was anything.
bool trim_recalled(Prompt& prompt);

}  // namespace tazuna
