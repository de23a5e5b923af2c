#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/wire/pattern.hpp"

// The gateway applies `stop` itself: engines also fire it inside the thought, and lose words.

namespace tazuna {

// Where the first stop string to be completed stands. The first `searched` bytes hold none.
std::optional<Span> find_stop(std::string_view answer, std::size_t searched,
                              std::span<const std::string> stops);

// How many bytes at the answer's end must wait, because they may yet become a stop string.
std::size_t held_for_stop(std::string_view answer, std::span<const std::string> stops);

}  // namespace tazuna
