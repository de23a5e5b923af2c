#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/chat/error.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// SHA-256, in hexadecimal. The time that a comparison of hashes takes says nothing about a key.
using KeyHash = std::string;

KeyHash hash_key(std::string_view key);

struct User {
  std::string name;
  std::string profile;
};

enum class KeyState : std::uint8_t { active, expired, revoked };
inline constexpr EnumNames<KeyState, 3> key_state_names = {{"active", "expired", "revoked"}};

struct Key {
  KeyHash hash;
  User user;
  std::int64_t created_unix_ms = 0;
  std::optional<std::int64_t> expires_unix_ms = {};
  std::optional<std::int64_t> revoked_unix_ms = {};

  // The start of its hash, so that a key that has leaked can be found.
  std::string id() const;
  KeyState state(std::int64_t now_unix_ms) const;
};

// What an operator asked for. An empty `expires` is never.
struct KeyOrder {
  User user;
  std::string expires = {};
};

Result<Key> make_key(const Settings& settings, const KeyOrder& order, std::string_view secret,
                     std::int64_t now_unix_ms);

// The keys of the configuration, and those of the store.
class Keyring {
 public:
  Keyring(const Settings& settings, const std::vector<Key>& stored);

  const Key* find(std::string_view secret) const { return find_by_hash(hash_key(secret)); }
  const Key* find_by_hash(const KeyHash& hash) const;

 private:
  std::unordered_map<KeyHash, Key> keys_;
};

}  // namespace tazuna
