#include "core/turn/saved_transcripts.hpp"

#include <utility>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"

namespace tazuna {

CacheKey SavedTranscripts::key_of(const Sender& sender, const RequestFields& request) {
  const std::string choice = request.choice == 0 ? "" : std::to_string(request.choice);
  return {sender.user, hex(sha256(request.body.raw()) + sha256(sender.session)) + choice};
}

void SavedTranscripts::keep(const CacheKey& key, SavedTranscript saved, std::int64_t now_unix_ms) {
  restore(key, std::move(saved), now_unix_ms + max_saved_time.count());
}

void SavedTranscripts::restore(const CacheKey& key, SavedTranscript saved,
                               std::int64_t expires_unix_ms) {
  const std::size_t bytes = saved.transcript.thought.size() + saved.transcript.answer.size();
  cache_.put(key, {std::move(saved), bytes, expires_unix_ms});
}

std::optional<SavedTranscript> SavedTranscripts::claim(const CacheKey& key,
                                                       std::int64_t now_unix_ms) {
  auto item = cache_.take(key);
  if (!item || item->expires_unix_ms <= now_unix_ms) return std::nullopt;
  return std::move(item->value);
}

}  // namespace tazuna
