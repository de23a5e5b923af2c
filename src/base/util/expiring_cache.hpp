#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/util/account.hpp"

namespace tazuna {

// Nothing in a cache can be found without its user's name.
struct CacheKey {
  std::string user;
  std::string name;

  auto operator<=>(const CacheKey&) const = default;
};

struct CacheLimits {
  std::size_t bytes_per_user;
  std::size_t bytes;
};

// Values that expire, within a size for each user and one for all. Room is made at the cost of
// whoever holds the most, oldest first.
template <typename Value>
class ExpiringCache {
 public:
  struct Item {
    Value value;
    std::size_t bytes = 0;
    std::int64_t expires_unix_ms = 0;
  };

  explicit ExpiringCache(CacheLimits limits) : limits_(limits) {}
  ExpiringCache(ExpiringCache&&) noexcept = default;  // A copy would point into the original.
  ExpiringCache& operator=(ExpiringCache&&) noexcept = default;

  const Item* find(const CacheKey& key, std::int64_t now_unix_ms) const {
    const auto holding = holdings_.find(key.user);
    if (holding == holdings_.end()) return nullptr;
    const auto found = holding->second.by_name.find(key.name);
    if (found == holding->second.by_name.end()) return nullptr;
    return found->second.item.expires_unix_ms > now_unix_ms ? &found->second.item : nullptr;
  }

  bool holds_any_of(const std::string& user) const { return holdings_.contains(user); }

  // Returns the keys that had to go.
  std::vector<CacheKey> put(const CacheKey& key, Item item) {
    take(key);
    item.bytes += bookkeeping_bytes + key.name.size();
    Holding& holding = holdings_[key.user];
    holding.bytes += item.bytes;
    bytes_ += item.bytes;
    auto& [name, placed] = *holding.by_name.emplace(key.name, Placed{std::move(item)}).first;
    placed.place =
        holding.by_expiry.emplace_hint(holding.by_expiry.end(), placed.item.expires_unix_ms, &name);

    std::vector<CacheKey> evicted;
    while (holds_any_of(key.user) && holdings_.at(key.user).bytes > limits_.bytes_per_user) {
      evicted.push_back(remove_oldest(key.user));
    }
    while (bytes_ > limits_.bytes) evicted.push_back(remove_oldest(largest_holder()));
    return evicted;
  }

  std::optional<Item> take(const CacheKey& key) {
    const auto found = holdings_.find(key.user);
    if (found == holdings_.end()) return std::nullopt;
    Holding& holding = found->second;
    auto node = holding.by_name.extract(key.name);
    if (!node) return std::nullopt;
    auto& [item, place] = node.mapped();
    holding.bytes -= item.bytes;
    bytes_ -= item.bytes;
    holding.by_expiry.erase(place);
    if (holding.by_name.empty()) holdings_.erase(found);
    return std::move(item);
  }

  // Returns the keys that went.
  std::vector<CacheKey> expire(std::int64_t now_unix_ms) {
    std::vector<CacheKey> expired = keys_until(now_unix_ms);
    for (const CacheKey& key : expired) take(key);
    return expired;
  }

  // With the user's end users.
  void forget(const std::string& user) {
    for (const auto& [account, holding] : holdings_) {
      if (belongs_to(account, user)) bytes_ -= holding.bytes;
    }
    std::erase_if(holdings_, [&](const auto& it) { return belongs_to(it.first, user); });
  }

  std::map<CacheKey, Item> items() const {
    std::map<CacheKey, Item> all;
    for (const auto& [user, holding] : holdings_) {
      for (const auto& [name, placed] : holding.by_name) {
        all.emplace(CacheKey{user, name}, placed.item);
      }
    }
    return all;
  }

 private:
  static constexpr std::size_t bookkeeping_bytes = 384;

  using ByExpiry = std::multimap<std::int64_t, const std::string*>;
  struct Placed {
    Item item;
    ByExpiry::iterator place = {};
  };
  struct Holding {
    std::size_t bytes = 0;
    std::unordered_map<std::string, Placed> by_name;
    ByExpiry by_expiry;
  };

  std::vector<CacheKey> keys_until(std::int64_t unix_ms) const {
    std::vector<CacheKey> keys;
    for (const auto& [user, holding] : holdings_) {
      for (const auto& [expires, name] : holding.by_expiry) {
        if (expires > unix_ms) break;
        keys.push_back({user, *name});
      }
    }
    return keys;
  }

  CacheKey remove_oldest(const std::string& user) {
    CacheKey key{user, *holdings_.at(user).by_expiry.begin()->second};
    take(key);
    return key;
  }

  const std::string& largest_holder() const {
    return std::ranges::max_element(holdings_, {}, [](const auto& it) { return it.second.bytes; })
        ->first;
  }

  CacheLimits limits_;
  std::map<std::string, Holding> holdings_;
  std::size_t bytes_ = 0;
};

}  // namespace tazuna
