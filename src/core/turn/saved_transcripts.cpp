#include "core/turn/saved_transcripts.hpp"

#include <utility>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"

namespace tazuna {

ShelfKey KeptTranscripts::key_of(const Sender& sender, const Request& request) {
  return {sender.user, hex(sha256(request.body.raw()) + sha256(sender.session))};
}

void KeptTranscripts::keep(const ShelfKey& key, Unfinished unfinished, std::int64_t now_unix_ms) {
  restore(key, std::move(unfinished), now_unix_ms + max_kept_time.count());
}

void KeptTranscripts::restore(const ShelfKey& key, Unfinished unfinished,
                              std::int64_t expires_unix_ms) {
  const std::size_t bytes =
      unfinished.transcript.thought.size() + unfinished.transcript.answer.size();
  shelf_.put(key, {std::move(unfinished), bytes, expires_unix_ms});
}

std::optional<Unfinished> KeptTranscripts::claim(const Sender& sender, const Request& request,
                                                 std::int64_t now_unix_ms) {
  if (!shelf_.holds_any_of(sender.user)) return std::nullopt;  // Most requests need no hashing.
  auto item = shelf_.take(key_of(sender, request));
  if (!item || item->expires_unix_ms <= now_unix_ms) return std::nullopt;
  return std::move(item->value);
}

}  // namespace tazuna
