#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <source_location>
#include <string_view>

namespace tazuna {

// For what no input can make false. Going on after that could give one user another's text.
inline void ensure(bool holds, std::string_view invariant,
                   std::source_location at = std::source_location::current()) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: broken invariant: {}\n", at.file_name(), at.line(), invariant);
  std::abort();
}

}  // namespace tazuna
