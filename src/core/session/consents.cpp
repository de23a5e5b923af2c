#include "core/session/consents.hpp"

#include <algorithm>
#include <ranges>

#include "base/chat/transcript.hpp"
#include "base/util/digest.hpp"

namespace tazuna {
namespace {

CacheKey key_for(const Consents::Words& words, std::string_view turn_id) {
  return {std::string(words.user), sha256(words.prose).append(turn_id)};
}

}  // namespace

std::optional<Intent> Consents::verdict(const Words& words, std::int64_t now_unix_ms) const {
  const auto* item = cache_.find(key_for(words, ""), now_unix_ms);
  return item ? std::optional(item->value.intent) : std::nullopt;
}

void Consents::keep_verdict(const Words& words, const Intent& verdict, std::int64_t now_unix_ms) {
  keep_for_loop(words, "", {verdict}, now_unix_ms);
}

std::optional<Consent> Consents::of_loop(const Words& words, const Prompt& prompt,
                                         std::int64_t now_unix_ms) const {
  const auto newest_first = std::views::reverse(prompt.messages);
  const auto caller = std::ranges::find(newest_first, Role::assistant, &Message::role);
  if (caller == newest_first.end() || caller->calls.empty()) return std::nullopt;
  const std::string_view turn_id = turn_of_call(caller->calls[0].id.text());
  const auto* item = turn_id.empty() ? nullptr : cache_.find(key_for(words, turn_id), now_unix_ms);
  return item ? std::optional(item->value) : std::nullopt;
}

void Consents::keep_for_loop(const Words& words, std::string_view turn_id, Consent consent,
                             std::int64_t now_unix_ms) {
  cache_.put(key_for(words, turn_id),
             {std::move(consent), 0, now_unix_ms + max_consent_age.count()});
}

}  // namespace tazuna
