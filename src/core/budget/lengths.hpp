#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/chat/units.hpp"

namespace tazuna {

inline constexpr int bins_per_octave = 8;
inline constexpr std::size_t bin_count = std::size_t{20} * bins_per_octave;  // to a million tokens

// The share of thoughts that end in each bin.
using Distribution = std::array<double, bin_count>;

// A log-normal with its 90th percentile there.
Distribution prior_around(Tokens budget);
Tokens quantile(const Distribution& distribution, double share);

// A histogram of thinking lengths that forgets. It keeps how many thoughts reached each bin as
// well as how many ended there (Kaplan-Meier), so that a cut thought says only "at least this
// long".
class Lengths {
 public:
  void observe(Tokens tokens, bool ended, double half_life);
  // These observations, leaning on `parent` where they are few.
  Distribution refine(const Distribution& parent) const;
  std::int64_t count() const { return count_; }

  // How far above the nominal quantile to aim, so that the share of misses comes out as meant.
  double correction = 0;

  std::string to_json() const;
  static std::optional<Lengths> from_json(std::string text);

 private:
  std::array<double, bin_count> ended_ = {};
  std::array<double, bin_count> reached_ = {};
  std::int64_t count_ = 0;
};

}  // namespace tazuna
