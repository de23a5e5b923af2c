#include "core/guard/stop.hpp"

#include <algorithm>
#include <utility>

#include "base/util/text.hpp"

namespace tazuna {

// By earliest end, not earliest start, so that the result is the same however text is split.
std::optional<Span> find_stop(std::string_view answer, std::size_t searched,
                              std::span<const std::string> stops) {
  std::optional<std::pair<std::size_t, std::size_t>> first;  // its end and its start
  for (const std::string& stop : stops) {
    const auto start = answer.find(stop, searched - std::min(searched, stop.size() - 1));
    if (start == std::string_view::npos) continue;
    const std::pair match(start + stop.size(), start);
    first = std::min(match, first.value_or(match));
  }
  if (!first) return std::nullopt;
  return Span{first->second, first->first};
}

std::size_t held_for_stop(std::string_view answer, std::span<const std::string> stops) {
  std::size_t held = 0;
  for (const std::string& stop : stops) held = std::max(held, unfinished_match(answer, stop));
  return held;
}

}  // namespace tazuna
