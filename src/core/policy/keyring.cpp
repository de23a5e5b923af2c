#include "core/policy/keyring.hpp"

#include <fmt/core.h>

#include "base/util/digest.hpp"
#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "formats/config/quantity.hpp"

namespace tazuna {
namespace {

constexpr std::size_t key_id_digits = 12;
constexpr std::size_t max_user_name_bytes = 200;

}  // namespace

KeyHash hash_key(std::string_view key) {
  return hex(sha256(key));
}

std::string Key::id() const {
  return hash.substr(0, key_id_digits);
}

KeyState Key::state(std::int64_t now_unix_ms) const {
  if (revoked_unix_ms) return KeyState::revoked;
  return expires_unix_ms && *expires_unix_ms <= now_unix_ms ? KeyState::expired : KeyState::active;
}

Result<Key> make_key(const Settings& settings, const KeyOrder& order, std::string_view secret,
                     std::int64_t now_unix_ms) {
  const auto& [name, profile] = order.user;
  if (name.empty() || name.size() > max_user_name_bytes || trim(printable(name)) != name) {
    return std::unexpected(invalid_field(
        "user",
        fmt::format(
            "must be a name of 1 to {} bytes, with no control character and no space at either end",
            max_user_name_bytes)));
  }
  if (!settings.profiles.contains(profile)) {
    return std::unexpected(
        invalid_field("profile", fmt::format("unknown profile {}; {}", in_quotes(profile),
                                             suggest(utf8_head(profile, max_user_name_bytes),
                                                     names_in(settings.profiles)))));
  }
  Key key{hash_key(secret), order.user, now_unix_ms};
  if (order.expires.empty()) return key;
  const auto life = parse_duration(order.expires);
  if (!life) return std::unexpected(invalid_field("expires", life.error()));
  key.expires_unix_ms = now_unix_ms + life->count();
  return key;
}

Keyring::Keyring(const Settings& settings, const std::vector<Key>& stored) {
  // The store's come first, so that a revoked key stays so if it is pasted into the file.
  for (const Key& key : stored) keys_.emplace(key.hash, key);
  for (const auto& [name, user] : settings.users) {
    const KeyHash hash = hash_key(user.key);
    keys_.emplace(hash, Key{hash, {name, user.profile}});
  }
}

const Key* Keyring::find_by_hash(const KeyHash& hash) const {
  const auto found = keys_.find(hash);
  return found == keys_.end() ? nullptr : &found->second;
}

}  // namespace tazuna
