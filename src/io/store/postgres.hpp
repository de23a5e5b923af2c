#pragma once

#include <memory>
#include <string>

#include "io/store/database.hpp"

namespace tazuna {

// It connects again by itself, for the first statement after a loss. No error repeats the URL.
Stored<std::unique_ptr<Database::Driver>> connect_to_postgres(const std::string& url);

}  // namespace tazuna
