#pragma once

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/chat/plan.hpp"
#include "base/chat/prompt.hpp"
#include "core/budget/lengths.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// Whose thoughts a histogram holds. With no shape it is all of a user's, and with no user either,
// all of a model's.
struct HistogramKey {
  std::string upstream;
  std::string user = {};
  std::string shape = {};

  auto operator<=>(const HistogramKey&) const = default;
};

struct Observation {
  HistogramKey key;
  Tokens granted = 0;
  Tokens thought_tokens = 0;
  bool ended = false;
};

// One of a few names, such as "short prompt, tools, tool round". They are stored, so they stay.
std::string shape_of(Tokens prompt_tokens, bool has_tools, bool tool_round);
std::string shape_of(const Prompt& prompt, TaskType task);

// Learns the first grant that nine in ten thoughts fit.
class Learner {
 public:
  FirstGrant first_grant(const HistogramKey& key, const ThinkingSettings& thinking) const;
  // `ended` is false for a thought that was cut, by the gateway or by its client.
  void observe(const HistogramKey& key, Tokens granted, Tokens thought_tokens, bool ended);

  // For the model and the shape of request that the user sends most.
  std::optional<Tokens> usual_grant(std::string_view user, const ThinkingSettings& thinking) const;
  // A model's histogram stays: it mixes all users, and names none.
  void forget(std::string_view user);

  void restore(HistogramKey key, const Lengths& lengths) { histograms_[std::move(key)] = lengths; }
  // Each histogram that changed since this was last asked, as JSON.
  std::vector<std::pair<HistogramKey, std::string>> take_changes();

 private:
  const Distribution& prior(Tokens budget) const;
  const Lengths& find(const HistogramKey& key) const;
  Lengths& change(const HistogramKey& key);

  std::map<HistogramKey, Lengths> histograms_;  // bounded by users, models and shapes
  std::set<HistogramKey> changed_;
  mutable std::map<Tokens, Distribution> priors_;  // by the profiles' budgets
};

}  // namespace tazuna
