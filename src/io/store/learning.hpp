#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/budget/learner.hpp"
#include "io/store/database.hpp"

namespace tazuna {

// It adds to the store's histograms, not to the gateway's, since other gateways add to them too.
Stored<> save_observations(Database& database, std::span<const Observation> observations);

struct Learned {
  std::vector<std::pair<HistogramKey, Lengths>> histograms;
  std::int64_t revision = 0;

  void restore_in(Learner& learner) const {
    for (const auto& [key, lengths] : histograms) learner.restore(key, lengths);
  }
};

Stored<Learned> learned_after(Database& database, std::int64_t revision);

}  // namespace tazuna
