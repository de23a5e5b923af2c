#include "core/schedule/prefixes.hpp"

#include <algorithm>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"

namespace tazuna {
namespace {

// The end, since editors start every conversation with the same preamble.
constexpr std::size_t max_hashed_opening_bytes = 4096;

}  // namespace

CacheKey Prefixes::key_of(const std::string& user, std::string_view session_id,
                          const Prompt& prompt) {
  std::string name(session_id);
  const auto opening = std::ranges::find(prompt.messages, Role::user, &Message::role);
  if (name.empty() && opening != prompt.messages.end() && !opening->parts.empty()) {
    name = utf8_tail(opening->parts.back().value.text(), max_hashed_opening_bytes);
  }
  return {user, sha256(prompt.model + '\n' + name)};
}

std::optional<std::string> Prefixes::holder(const CacheKey& key, const Prompt& prompt,
                                            std::int64_t now_unix_ms) const {
  const auto* item = cache_.find(key, now_unix_ms);
  if (item == nullptr ||
      std::ranges::count(prompt.messages, Role::assistant, &Message::role) == 0) {
    return std::nullopt;
  }
  return item->value;
}

void Prefixes::note(const CacheKey& key, std::string engine, std::int64_t now_unix_ms) {
  const std::size_t bytes = engine.size();
  cache_.put(key, {std::move(engine), bytes, now_unix_ms + max_prefix_age.count()});
}

}  // namespace tazuna
