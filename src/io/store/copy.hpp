#pragma once

#include <cstdint>

#include "io/store/database.hpp"

namespace tazuna {

// All of a SQLite store, as of one moment, into an empty store. Returns how many rows that was.
Stored<std::int64_t> copy_store(Database& from, Database& to);

}  // namespace tazuna
