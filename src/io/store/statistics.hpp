#pragma once

#include <string>
#include <string_view>

#include "base/wire/report.hpp"
#include "formats/config/settings.hpp"
#include "io/store/totals.hpp"

// What the totals say. docs/admin-api.yaml describes each column.

namespace tazuna {

enum class UserRows : std::uint8_t { by_user, by_end_user };

// Without a user's profile among the settings, no `max` is suggested for them.
Stored<Report> report_users(Database& database, const Period& period, const Settings& settings,
                            UserRows rows = UserRows::by_user, const std::string& team = "");
// Each team of the settings, or with a turn in the period.
Stored<Report> report_teams(Database& database, const Period& period, const Settings& settings);

Stored<Report> report_history(Database& database, const Period& period, const Whose& whose);
// As JSON.
Stored<std::string> report_savings(Database& database, const Period& period, const Whose& whose);

// Of the user's latest request, or empty.
Stored<std::string> latest_profile(Database& database, const Period& period, std::string_view user);

}  // namespace tazuna
