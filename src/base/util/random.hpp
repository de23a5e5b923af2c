#pragma once

#include <cstddef>
#include <string>

namespace tazuna {

// Unguessable.
std::string random_hex(std::size_t bytes);

}  // namespace tazuna
