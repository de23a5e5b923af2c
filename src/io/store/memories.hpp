#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/session/sessions.hpp"
#include "core/turn/saved_transcripts.hpp"
#include "io/store/database.hpp"

// The tables that hold the text that turns leave for later turns.

namespace tazuna {

// In the order of their users, as Sessions gives them.
Stored<> save_memories(Database& database, std::span<const Sessions::Change> changes);
Stored<> load_memories(Database& database, Sessions& sessions);
Stored<std::vector<Sessions::Change>> memories_after(Database& database, std::string_view user,
                                                     std::int64_t revision);

Stored<> save_transcript(Database& database, const CacheKey& key, const SavedTranscript& unfinished,
                         std::int64_t expires_unix_ms);
Stored<bool> has_transcript(Database& database, std::string_view user);
// They leave the store, since each can be claimed only once.
Stored<> take_transcripts(Database& database, SavedTranscripts& kept);
Stored<std::optional<SavedTranscript>> take_transcript(Database& database, const CacheKey& key,
                                                       std::int64_t now_unix_ms);

// Deletes the memories and the transcripts that have expired.
Stored<> prune_memories(Database& database, std::int64_t now_unix_ms);
// All of a user's text and learning, but not their ledger rows. Returns how many rows went.
Stored<std::size_t> forget_user(Database& database, std::string_view user);

// The secret of that name. If there is none yet, `fresh` becomes it.
Stored<std::string> keep_secret(Database& database, std::string_view name, std::string_view fresh);

// Whoever writes a user's memories or admissions takes this counter first.
std::string counter_of(std::string_view user);

}  // namespace tazuna
