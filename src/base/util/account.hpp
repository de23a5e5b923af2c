#pragma once

#include <string>
#include <string_view>

// An account is the name under which limits, fair share, sessions, files and learning are kept.
// A user's is their own name. An end user's and a team's hold a character that no name may have, so
// that no two can be the same.

namespace tazuna {

inline constexpr char account_separator = '\x1f';

inline std::string account_of(std::string user, std::string_view end_user) {
  if (!end_user.empty()) user.append(1, account_separator).append(end_user);
  return user;
}

inline std::string account_of_team(std::string_view team) {
  return account_of("", team);
}

inline std::string_view user_in(std::string_view account) {
  return account.substr(0, account.find(account_separator));
}

// Empty, for a user's own account.
inline std::string_view end_user_in(std::string_view account) {
  const std::size_t separator = account.find(account_separator);
  return separator == std::string_view::npos ? "" : account.substr(separator + 1);
}

// Whether it is the `owner` itself, or one of that user's end users.
inline bool belongs_to(std::string_view account, std::string_view owner) {
  return account == owner || user_in(account) == owner;
}

}  // namespace tazuna
