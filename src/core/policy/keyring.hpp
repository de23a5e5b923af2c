#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/chat/error.hpp"
#include "base/util/account.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// SHA-256, in hexadecimal. The time that a comparison of hashes takes says nothing about a key.
using KeyHash = std::string;

KeyHash hash_key(std::string_view key);

inline constexpr std::size_t max_user_name_bytes = 200;

struct User {
  std::string name;
  std::string profile;
  std::string account = name;  // An end user has one of their own.

  std::string_view end_user() const { return end_user_in(account); }
  // For a user whose key is active under these settings.
  const Profile& profile_in(const Settings& settings) const;
};

// Whether it can name a user or an end user.
bool is_valid_name(std::string_view name);

enum class KeyState : std::uint8_t { active, expired, revoked, no_profile };
inline constexpr EnumNames<KeyState, 4> key_state_names = {
    {"active", "expired", "revoked", "no_profile"}};

struct Key {
  KeyHash hash;
  User user;
  std::int64_t created_unix_ms = 0;
  std::optional<std::int64_t> expires_unix_ms = {};
  std::optional<std::int64_t> revoked_unix_ms = {};

  // The start of its hash, so that a key that has leaked can be found.
  std::string id() const;
  // By its times alone, whether or not its profile exists.
  KeyState state_in_store(std::int64_t now_unix_ms) const;
  KeyState state(const Settings& settings, std::int64_t now_unix_ms) const;
  // Whether it is active, and its user is still the one of this account.
  bool is_active_for(std::string_view account, const Settings& settings,
                     std::int64_t now_unix_ms) const;
};

// What an operator asked for. An empty `expires` is never.
struct KeyOrder {
  std::string user;
  std::string profile;
  std::string expires = {};
};

// Why a key of this user's cannot have this profile.
std::optional<Error> check_profile(const Settings& settings, const User& user);
// Those that the user's name has in the file or by an active key, other than `user.profile`.
std::vector<std::string> other_profiles(const Settings& settings, const std::vector<Key>& stored,
                                        const User& user, std::int64_t now_unix_ms);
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
