#include "formats/config/users.hpp"

#include <utility>

#include "base/util/account.hpp"
#include "base/util/text.hpp"
#include "formats/config/address.hpp"
#include "formats/config/profile.hpp"

namespace tazuna {
namespace {

// What a user's entry is read against.
struct Policy {
  const Settings& settings;
  const Names& served;
  ByName<Entry> profiles;
};

std::expected<std::string, std::string> parse_end_user_header(const std::string& text) {
  const std::string lower = lowercase(text);
  if (lower == "authorization" || lower == "x-api-key") {
    return std::unexpected("holds the key, which would go into the ledger; name another header");
  }
  return parse_header_name(text);
}

// A stored key may have any profile, so the overrides are laid over each. They must fit the user's
// own profile or, if the file names none, at least one.
ByName<Profile> with_overrides(const Entry& overrides, const std::string& own_profile,
                               const Policy& policy) {
  if (overrides["extends"].present()) {
    overrides["extends"].refuse("belongs in a profile; give this user that one as their `profile`");
  }
  const auto read = [&](const Entry& layered) {
    return read_profile(layered, policy.settings.models, policy.served);
  };
  ByName<Profile> fitting;
  for (const auto& [name, base] : policy.profiles) {
    Entry::File unreported = overrides.file_without_mistakes();
    Profile profile = read(overrides.over(base).reported_to(unreported));
    if (unreported.mistakes.empty()) fitting.emplace(name, std::move(profile));
  }
  // Once more, to report why.
  if (!own_profile.empty() && !fitting.contains(own_profile)) {
    read(overrides.over(policy.profiles.at(own_profile)));
  } else if (fitting.empty()) {
    read(policy.profiles.empty() ? overrides : overrides.over(policy.profiles.begin()->second));
  }
  return fitting;
}

UserSettings read_user(const Entry& entry, const Policy& policy) {
  const Settings& settings = policy.settings;
  entry.expect_keys({"profile", "key", "team", "overrides", "end_user_header"});
  if (entry.name().contains(account_separator)) {
    entry.refuse("has a control character in its name; remove it");
  }
  const bool needs_profile = entry["key"].present() || !entry.given();
  const Entry profile =
      needs_profile ? entry["profile"].required("a profile's name") : entry["profile"];
  UserSettings user{
      .profile = profile.one_of(names_in(settings.profiles), "profile").value_or(""),
      .key = entry["key"].key().value_or(""),
      .end_user_header = entry["end_user_header"].parsed(parse_end_user_header).value_or("")};
  if (entry["overrides"].given()) {
    user.profiles = with_overrides(entry["overrides"], user.profile, policy);
  }
  if (const auto team = entry["team"].one_of(names_in(settings.teams), "team")) {
    if (!user.profiles) user.profiles = settings.profiles;
    for (auto& [name, own] : *user.profiles) own.limits.team = settings.teams.at(*team);
  }
  return user;
}

}  // namespace

void read_policy(const Entry& root, const Names& served, Settings& settings) {
  const Policy policy{settings, served, lay_over_bases(root["profiles"])};
  for (const auto& [name, entry] : policy.profiles) {
    settings.profiles[name] = read_profile(entry, settings.models, served);
  }
  for (const Entry& entry : root["teams"].members())
    settings.teams[entry.name()] = read_team(entry);

  ByName<std::string> holders;
  if (settings.admin) {
    holders = {{settings.admin->key, "admin.key"}, {settings.admin->read_key, "admin.read_key"}};
  }
  for (const Entry& entry : root["users"].members()) {
    const UserSettings& user = settings.users[entry.name()] = read_user(entry, policy);
    if (user.key.empty()) continue;
    const auto [holder, is_new] = holders.emplace(user.key, entry["key"].path());
    if (!is_new) entry["key"].refuse("is the same as " + holder->second + "; give each its own");
  }
}

}  // namespace tazuna
