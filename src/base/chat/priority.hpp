#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "base/util/enum_names.hpp"

namespace tazuna {

// The most urgent comes first, as engines and queues sort them.
enum class Priority : std::uint8_t { interactive, normal, batch };

inline constexpr std::array priorities = {Priority::interactive, Priority::normal, Priority::batch};
inline constexpr EnumNames<Priority, 3> priority_names = {{"interactive", "normal", "batch"}};

constexpr bool is_more_urgent(Priority one, Priority other) {
  return one < other;
}

template <typename T>
struct ByPriority : std::array<T, priorities.size()> {
  constexpr T& operator[](Priority priority) { return this->at(std::to_underlying(priority)); }
  constexpr const T& operator[](Priority priority) const {
    return this->at(std::to_underlying(priority));
  }
};

// What a turn would lose if its leg were preempted now.
enum class PreemptionCost : std::uint8_t {
  nothing,
  work,   // output that must be made again, or a thought that cannot go on
  reply,  // its client has seen an answer that cannot go on
};

}  // namespace tazuna
