#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/budget/calibration.hpp"
#include "core/budget/learner.hpp"
#include "io/store/database.hpp"

namespace tazuna {

// Both add to the store's counts, not to the gateway's, since other gateways add to them too.
Stored<> save_observations(Database& database, std::span<const Observation> observations);
Stored<> save_trials(Database& database, std::span<const TriedTurn> turns);

struct Learned {
  std::vector<std::pair<HistogramKey, Lengths>> histograms;
  std::int64_t revision = 0;
  std::vector<std::pair<AuditKey, AuditCounts>> audits = {};

  void restore_in(Learner& learner) const {
    for (const auto& [key, lengths] : histograms) learner.restore(key, lengths);
  }
};

Stored<Learned> learned_after(Database& database, std::int64_t revision);

}  // namespace tazuna
