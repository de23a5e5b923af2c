#include "core/budget/lengths.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/wire/json.hpp"

namespace tazuna {
namespace {

constexpr double prior_sigma = 1.3;
constexpr double z_of_90th_percentile = 1.2815515655;
constexpr double parent_weight = 2;  // in observations

double lower_edge(double bin) {
  return std::exp2(bin / bins_per_octave);
}

std::size_t bin_of(Tokens tokens) {
  const double octaves = std::log2(static_cast<double>(std::max<Tokens>(tokens, 1)));
  return std::min(static_cast<std::size_t>(octaves * bins_per_octave), bin_count - 1);
}

bool read_bins(const Json& array, std::array<double, bin_count>& bins) {
  const std::vector<Json> values = array.children();
  if (values.size() != bin_count) return false;
  std::ranges::transform(values, bins.begin(),
                         [](const Json& it) { return it.number().value_or(0); });
  return true;
}

}  // namespace

Distribution prior_around(Tokens budget) {
  const double mean = std::log(static_cast<double>(budget)) - (z_of_90th_percentile * prior_sigma);
  Distribution prior{};
  double below = 0;
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    const double z = (std::log(lower_edge(static_cast<double>(bin + 1))) - mean) / prior_sigma;
    const double up_to = bin + 1 == bin_count ? 1 : std::erfc(-z / std::numbers::sqrt2) / 2;
    prior[bin] = up_to - below;
    below = up_to;
  }
  return prior;
}

Tokens quantile(const Distribution& distribution, double share) {
  double place = 0;
  for (const double mass : distribution) {
    if (mass >= share) return std::lround(std::ceil(lower_edge(place + (share / mass))));
    share -= mass;
    ++place;
  }
  return std::lround(lower_edge(place));
}

void Lengths::observe(Tokens tokens, bool ended, double half_life) {
  const double decay = std::exp2(-1 / half_life);
  const std::size_t last = bin_of(tokens);
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    reached_[bin] = (reached_[bin] * decay) + (bin <= last ? 1 : 0);
    ended_[bin] = (ended_[bin] * decay) + (bin == last && ended ? 1 : 0);
  }
  ++count_;
}

Distribution Lengths::refine(const Distribution& parent) const {
  Distribution refined{};
  double parent_left = 1;
  double left = 1;
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    const double at_risk = reached_[bin] + (parent_weight * std::max(parent_left, parent[bin]));
    const double hazard = at_risk > 0 ? (ended_[bin] + (parent_weight * parent[bin])) / at_risk : 1;
    refined[bin] = left * hazard;
    left -= refined[bin];
    parent_left -= parent[bin];
  }
  return refined;
}

std::string Lengths::to_json() const {
  return fmt::format(R"({{"count":{},"correction":{},"ended":[{:.6g}],"reached":[{:.6g}]}})",
                     count_, correction, fmt::join(ended_, ","), fmt::join(reached_, ","));
}

std::optional<Lengths> Lengths::from_json(std::string text) {
  const Json json = Json::parse_or_absent(std::move(text));
  Lengths lengths;
  lengths.count_ = json["count"].integer().value_or(0);
  lengths.correction = json["correction"].number().value_or(0);
  if (read_bins(json["ended"], lengths.ended_) && read_bins(json["reached"], lengths.reached_)) {
    return lengths;
  }
  return std::nullopt;
}

}  // namespace tazuna
