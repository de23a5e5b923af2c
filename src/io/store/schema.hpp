#pragma once

#include <span>
#include <string>

#include "io/store/database.hpp"

namespace tazuna {

// The schema's version is the number of these that have run.
using Migrations = std::span<const char* const>;
Migrations migrations();

// Runs the steps that the store has not had yet, all or none, after a backup if it is a file. It
// leaves untouched a store that is newer, or that is some other program's.
Stored<Database> open_store(const std::string& place, Migrations steps = migrations());

}  // namespace tazuna
