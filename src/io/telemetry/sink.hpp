#pragma once

#include <string_view>

namespace tazuna {

// Writes to standard error from a thread of its own, so that a log that nobody reads stops no turn.
// Returns whether there was room.
bool write_to_log(std::string_view line);
// Waits for what is left, but not for long.
void flush_log();

}  // namespace tazuna
