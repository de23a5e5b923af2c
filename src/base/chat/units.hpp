#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace tazuna {

using Tokens = std::int64_t;
using Duration = std::chrono::milliseconds;

// No count that a client, an engine or a configuration gives is taken above this, so sums and
// doublings cannot overflow.
inline constexpr Tokens max_token_count = 1'000'000'000;

// The sum stays unknown until one of its parts is known.
constexpr void add_if_known(std::optional<Tokens>& sum, std::optional<Tokens> part) {
  if (part) sum = sum.value_or(0) + *part;
}

// For engines that report no count.
constexpr Tokens estimate_tokens(std::size_t bytes) {
  return static_cast<Tokens>((bytes + 3) / 4);
}

}  // namespace tazuna
