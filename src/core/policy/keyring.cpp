#include "core/policy/keyring.hpp"

#include <fmt/core.h>

#include <set>

#include "base/util/digest.hpp"
#include "base/util/ensure.hpp"
#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "formats/config/quantity.hpp"

namespace tazuna {
namespace {

constexpr std::size_t key_id_digits = 12;

}  // namespace

const Profile& User::profile_in(const Settings& settings) const {
  const Profile* found = settings.find_profile(name, profile);
  ensure(found != nullptr, "an active key has a profile");
  return *found;
}

bool is_valid_name(std::string_view name) {
  return !name.empty() && name.size() <= max_user_name_bytes && trim(printable(name)) == name;
}

KeyHash hash_key(std::string_view key) {
  return hex(sha256(key));
}

std::string Key::id() const {
  return hash.substr(0, key_id_digits);
}

KeyState Key::state_in_store(std::int64_t now_unix_ms) const {
  if (revoked_unix_ms) return KeyState::revoked;
  return expires_unix_ms && *expires_unix_ms <= now_unix_ms ? KeyState::expired : KeyState::active;
}

KeyState Key::state(const Settings& settings, std::int64_t now_unix_ms) const {
  const KeyState own = state_in_store(now_unix_ms);
  const bool has_profile = settings.find_profile(user.name, user.profile) != nullptr;
  return own == KeyState::active && !has_profile ? KeyState::no_profile : own;
}

bool Key::is_active_for(std::string_view account, const Settings& settings,
                        std::int64_t now_unix_ms) const {
  return user.name == user_in(account) && state(settings, now_unix_ms) == KeyState::active;
}

std::optional<Error> check_profile(const Settings& settings, const User& user) {
  if (settings.find_profile(user.name, user.profile)) return std::nullopt;
  if (settings.profiles.contains(user.profile)) {
    return invalid_field(
        "profile",
        fmt::format("contradicts the overrides of {0}; to see how, make it users.{0}.profile and "
                    "run `tazuna check`",
                    user.name));
  }
  return invalid_field("profile", fmt::format("unknown profile {}; {}", in_quotes(user.profile),
                                              suggest(utf8_head(user.profile, max_user_name_bytes),
                                                      names_in(settings.profiles))));
}

std::vector<std::string> other_profiles(const Settings& settings, const std::vector<Key>& stored,
                                        const User& user, std::int64_t now_unix_ms) {
  std::set<std::string> names;
  if (const auto own = settings.users.find(user.name); own != settings.users.end()) {
    names.insert(own->second.profile);
  }
  for (const Key& key : stored) {
    if (key.user.name == user.name && key.state(settings, now_unix_ms) == KeyState::active) {
      names.insert(key.user.profile);
    }
  }
  names.erase("");
  names.erase(user.profile);
  return {names.begin(), names.end()};
}

Result<Key> make_key(const Settings& settings, const KeyOrder& order, std::string_view secret,
                     std::int64_t now_unix_ms) {
  if (!is_valid_name(order.user)) {
    return std::unexpected(invalid_field(
        "user",
        fmt::format(
            "must be a name of 1 to {} bytes, with no control character and no space at either end",
            max_user_name_bytes)));
  }
  Key key{hash_key(secret), {order.user, order.profile}, now_unix_ms};
  if (auto mistake = check_profile(settings, key.user)) return std::unexpected(*std::move(mistake));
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
    if (user.key.empty()) continue;
    const KeyHash hash = hash_key(user.key);
    keys_.emplace(hash, Key{hash, {name, user.profile}});
  }
}

const Key* Keyring::find_by_hash(const KeyHash& hash) const {
  const auto found = keys_.find(hash);
  return found == keys_.end() ? nullptr : &found->second;
}

}  // namespace tazuna
