#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tazuna {

// The names of an enumeration's values, in their order.
template <typename Enum, std::size_t Count>
struct EnumNames {
  std::array<std::string_view, Count> names;

  constexpr std::string_view of(Enum value) const { return names.at(std::to_underlying(value)); }
  constexpr std::optional<Enum> find(std::string_view name) const {
    for (std::size_t i = 0; i < Count; ++i) {
      if (names[i] == name) return static_cast<Enum>(i);
    }
    return std::nullopt;
  }
};

template <typename Enum, std::size_t Count>
std::vector<std::string> names_of(const EnumNames<Enum, Count>& spelling,
                                  std::vector<std::string> more = {}) {
  more.insert(more.begin(), spelling.names.begin(), spelling.names.end());
  return more;
}

}  // namespace tazuna
