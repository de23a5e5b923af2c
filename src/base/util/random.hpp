#pragma once

#include <cstddef>
#include <string>

namespace tazuna {

// Unguessable.
std::string random_hex(std::size_t bytes);
// A new key, for a user or the operator.
std::string new_secret();

}  // namespace tazuna
