#include "core/session/sessions.hpp"

#include <algorithm>
#include <utility>

namespace tazuna {

const Memory* Sessions::find(const CacheKey& key, std::int64_t now_unix_ms) const {
  const auto* item = cache_.find(key, now_unix_ms);
  return item ? &item->value : nullptr;
}

void Sessions::put(const CacheKey& key, Memory memory, std::int64_t expires_unix_ms) {
  put_in_cache(key, std::move(memory), expires_unix_ms);
  changed_.insert(key);
}

void Sessions::restore(Change stored) {
  std::int64_t& revision = revisions_[stored.key.user];
  revision = std::max(revision, stored.revision);
  if (!changed_.contains(stored.key)) {
    put_in_cache(stored.key, *std::move(stored.memory), stored.expires_unix_ms);
  }
}

void Sessions::put_in_cache(const CacheKey& key, Memory memory, std::int64_t expires_unix_ms) {
  const std::size_t bytes = memory.text.size();
  for (CacheKey& evicted : cache_.put(key, {std::move(memory), bytes, expires_unix_ms})) {
    changed_.insert(std::move(evicted));
  }
}

std::vector<Sessions::Change> Sessions::take_changes(std::int64_t now_unix_ms) {
  std::vector<Change> changes;
  for (const CacheKey& key : std::exchange(changed_, {})) {
    const auto* item = cache_.find(key, now_unix_ms);
    changes.push_back(item ? Change{key, item->value, item->expires_unix_ms} : Change{key, {}});
  }
  return changes;
}

}  // namespace tazuna
