#include "base/util/nearest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_listed_names = 30;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (from == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view wrong, const std::vector<std::string>& valid) {
  if (valid.empty()) return "none is defined";
  const std::string lower = lowercase(wrong);
  const auto distance = [&](const std::string& name) {
    return edit_distance(lower, lowercase(name));
  };
  const std::string& nearest = *std::ranges::min_element(valid, {}, distance);
  const bool near = distance(nearest) <= std::max<std::size_t>(2, nearest.size() / 2) ||
                    lower.contains(nearest) || nearest.contains(lower);
  const auto listed = static_cast<std::ptrdiff_t>(std::min(valid.size(), max_listed_names));
  return fmt::format("{}allowed: {}{}",
                     near ? fmt::format("did you mean {}? ", in_quotes(nearest)) : "",
                     fmt::join(valid.begin(), valid.begin() + listed, ", "),
                     valid.size() > max_listed_names ? ", ..." : "");
}

}  // namespace tazuna
