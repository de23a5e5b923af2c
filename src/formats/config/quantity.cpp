#include "formats/config/quantity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

using namespace std::chrono_literals;

constexpr Duration max_duration = std::chrono::days(3650);
constexpr std::int64_t max_size_bytes = std::int64_t{1} << 40;

using Unit = std::pair<std::string_view, std::int64_t>;

// A whole number above zero, times its unit.
std::optional<std::int64_t> parse_quantity(std::string_view text, std::initializer_list<Unit> units,
                                           std::int64_t max) {
  const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = parse_integer(text.substr(0, digits));
  for (const auto& [suffix, unit] : units) {
    if (trim(text.substr(digits)) == suffix && number > 0 && number <= max / unit) {
      return *number * unit;
    }
  }
  return std::nullopt;
}

}  // namespace

std::expected<Duration, std::string> parse_duration(std::string_view text) {
  const auto ms = parse_quantity(
      text, {{"ms", 1}, {"s", 1s / 1ms}, {"m", 1min / 1ms}, {"h", 1h / 1ms}, {"d", 24h / 1ms}},
      max_duration.count());
  if (ms) return Duration(*ms);
  return std::unexpected(fmt::format(
      "{} is not a duration; write one like 300ms, 30s, 5m, 2h or 30d", in_quotes(text)));
}

std::expected<std::size_t, std::string> parse_size(std::string_view text) {
  const auto bytes = parse_quantity(
      text, {{"", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}}, max_size_bytes);
  if (bytes) return static_cast<std::size_t>(*bytes);
  return std::unexpected(
      fmt::format("{} is not a size; write one like 4096, 64KiB, 512MiB or 2GiB", in_quotes(text)));
}

}  // namespace tazuna
