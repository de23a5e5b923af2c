#include "core/session/sessions.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tazuna {
namespace {

// The history itself would have dropped them.
void drop_oldest_exchanges(std::deque<std::string>& exchanges) {
  std::size_t bytes = 0;
  for (const std::string& exchange : exchanges) bytes += exchange.size();
  for (; bytes > max_history_bytes && exchanges.size() > 1; exchanges.pop_front()) {
    bytes -= exchanges.front().size();
  }
}

}  // namespace

SharedMemory Sessions::find(const CacheKey& key, std::int64_t now_unix_ms) const {
  const std::scoped_lock lock(*mutex_);
  const auto* item = cache_.find(key, now_unix_ms);
  return item ? item->value : nullptr;
}

void Sessions::put(const CacheKey& key, Memory memory, std::int64_t expires_unix_ms) {
  const std::scoped_lock lock(*mutex_);
  put_in_cache({key, std::make_shared<const Memory>(std::move(memory)), expires_unix_ms});
  changed_.insert(key);
}

bool Sessions::extend_history(const Change& extended, const SharedMemory& base,
                              std::string exchange, std::int64_t now_unix_ms) {
  const std::scoped_lock lock(*mutex_);
  const auto* item = cache_.find(extended.key, now_unix_ms);
  if ((item ? item->value : nullptr) != base) return false;
  HistoryAddition& addition =
      additions_.try_emplace(extended.key, ++addition_count_, base).first->second;
  addition.exchanges.push_back(std::move(exchange));
  drop_oldest_exchanges(addition.exchanges);
  put_in_cache(extended);
  changed_.insert(extended.key);
  return true;
}

void Sessions::restore(const Change& stored) {
  const std::scoped_lock lock(*mutex_);
  std::int64_t& revision = revisions_[stored.key.user];
  revision = std::max(revision, stored.revision);
  if (!changed_.contains(stored.key)) put_in_cache(stored);
}

std::int64_t Sessions::revision(const std::string& user) const {
  const std::scoped_lock lock(*mutex_);
  return revisions_.contains(user) ? revisions_.at(user) : 0;
}

void Sessions::put_in_cache(const Change& change) {
  const std::size_t bytes = change.memory->text.size();
  for (CacheKey& evicted : cache_.put(change.key, {change.memory, bytes, change.expires_unix_ms})) {
    additions_.erase(evicted);
    changed_.insert(std::move(evicted));
  }
}

void Sessions::forget(const std::string& user) {
  const std::scoped_lock lock(*mutex_);
  cache_.forget(user);
  std::erase_if(additions_, [&](const auto& it) { return belongs_to(it.first.user, user); });
}

void Sessions::expire(std::int64_t now_unix_ms) {
  const std::scoped_lock lock(*mutex_);
  for (const CacheKey& key : cache_.expire(now_unix_ms)) additions_.erase(key);
}

bool Sessions::has_unsaved_history() const {
  const std::scoped_lock lock(*mutex_);
  return !additions_.empty();
}

std::vector<Sessions::Change> Sessions::take_changes(std::int64_t now_unix_ms) {
  const std::scoped_lock lock(*mutex_);
  std::vector<Change> changes;
  for (const CacheKey& key : std::exchange(changed_, {})) {
    const auto* item = cache_.find(key, now_unix_ms);
    changes.push_back(item ? Change{key, item->value, item->expires_unix_ms} : Change{key, {}});
    if (auto addition = additions_.extract(key))
      changes.back().addition = std::move(addition.mapped());
  }
  return changes;
}

void Sessions::put_back(Change change) {
  const std::scoped_lock lock(*mutex_);
  changed_.insert(change.key);
  if (!change.addition || !cache_.find(change.key, 0)) return;
  if (!change.addition->maybe_saved) change.addition->maybe_saved = change.memory;
  HistoryAddition earlier = *std::move(change.addition);
  if (auto other = additions_.extract(change.key)) {
    HistoryAddition& later = other.mapped();
    if (later.number < earlier.number) std::swap(earlier, later);
    std::ranges::move(later.exchanges, std::back_inserter(earlier.exchanges));
    drop_oldest_exchanges(earlier.exchanges);
  }
  additions_.emplace(change.key, std::move(earlier));
}

}  // namespace tazuna
