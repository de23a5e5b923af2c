#pragma once

#include <memory>
#include <string>

#include "io/store/database.hpp"

namespace tazuna {

// A new file is private to its owner.
Stored<std::unique_ptr<Database::Driver>> open_sqlite(const std::string& path);

}  // namespace tazuna
