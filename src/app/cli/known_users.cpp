#include "app/cli/known_users.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/util/nearest.hpp"
#include "io/net/clock.hpp"
#include "io/store/keys.hpp"
#include "io/store/learning.hpp"
#include "io/store/schema.hpp"

namespace tazuna {
namespace {

// What the gateway would know of users: the profile of each, and what it has learned.
struct Known {
  ByName<std::string> profiles;
  Learner learner;
};

Stored<Known> load_known(const Settings& settings) {
  Known known;
  for (const auto& [name, user] : settings.users) {
    if (!user.profile.empty()) known.profiles[name] = user.profile;
  }
  if (std::error_code error; !is_shared_store(settings.store) &&
                             !std::filesystem::exists(settings.store, error) && !error) {
    return known;
  }
  auto database = open_store(settings.store);
  if (!database) return std::unexpected(database.error());
  const auto keys = list_keys(*database);
  if (!keys) return std::unexpected(keys.error());
  for (const Key& key : *keys) {
    const auto in_file = settings.users.find(key.user.name);
    const bool has_key_in_file = in_file != settings.users.end() && !in_file->second.key.empty();
    if (key.state(settings, unix_ms_now()) == KeyState::active && !has_key_in_file) {
      known.profiles[key.user.name] = key.user.profile;
    }
  }
  const auto learned = learned_after(*database, 0);
  if (!learned) return std::unexpected(learned.error());
  learned->restore_in(known.learner);
  return known;
}

}  // namespace

std::expected<KnownUser, Complaint> find_user(const Settings& settings, const std::string& name) {
  auto known = load_known(settings);
  if (!known) {
    return std::unexpected(
        Complaint{fmt::format("cannot use the store {} ({}); run as the gateway's user",
                              store_name(settings.store), known.error()),
                  false});
  }
  const auto profile = known->profiles.find(name);
  if (profile == known->profiles.end()) {
    return std::unexpected(Complaint{fmt::format("unknown user {}; {}", in_quotes(name),
                                                 suggest(name, names_in(known->profiles)))});
  }
  return KnownUser{{name, profile->second}, std::move(known->learner)};
}

}  // namespace tazuna
