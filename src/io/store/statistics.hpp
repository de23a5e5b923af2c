#pragma once

#include <string>
#include <string_view>

#include "base/wire/report.hpp"
#include "formats/config/settings.hpp"
#include "io/store/totals.hpp"

// What the totals say. docs/admin-api.yaml describes each column.

namespace tazuna {

// Without a user's profile among the settings, no `max` is suggested for them.
Stored<Report> report_users(Database& database, const Period& period, const Settings& settings);

// An empty `user` is everyone.
Stored<Report> report_history(Database& database, const Period& period, std::string_view user);
Stored<Report> report_savings(Database& database, const Period& period, std::string_view user);
// It has one row.
Stored<Report> report_early_exit(Database& database, const Period& period, std::string_view user);

Stored<Report> report_thoughts(Database& database, const Period& period, std::string_view user);
// Of the user's latest request, or empty.
Stored<std::string> latest_profile(Database& database, const Period& period, std::string_view user);

}  // namespace tazuna
