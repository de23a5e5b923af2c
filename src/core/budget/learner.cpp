#include "core/budget/learner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/util/account.hpp"

namespace tazuna {
namespace {

constexpr double target_share = 0.9;
constexpr double model_half_life = 2000;  // in observations
constexpr double user_half_life = 100;
constexpr double correction_step = 0.005;
constexpr double min_correction = -0.2;
constexpr double max_correction = 0.095;

constexpr Tokens budgets_per_prior_median = 5;
constexpr Tokens max_short_prompt = 512;
constexpr Tokens max_medium_prompt = 8192;

}  // namespace

std::string shape_of(Tokens prompt_tokens, bool has_tools, bool tool_round) {
  std::string_view size = "long";
  if (prompt_tokens <= max_medium_prompt) {
    size = prompt_tokens <= max_short_prompt ? "short" : "medium";
  }
  return fmt::format("{} prompt, {}, {}", size, has_tools ? "tools" : "no tools",
                     tool_round ? "tool round" : "new message");
}

std::string shape_of(const Prompt& prompt, TaskType task) {
  return fmt::format(
      "{}, {}", task_names.of(task),
      shape_of(prompt.estimated_tokens(), !prompt.tools.empty(), prompt.is_tool_round()));
}

FirstGrant Learner::first_grant(const HistogramKey& key, const ThinkingSettings& thinking) const {
  const Lengths& user = find({key.upstream, key.user});
  const Tokens typical = thinking.budget / budgets_per_prior_median;
  if (!thinking.learn) return {thinking.budget, "the profile's budget", typical};
  if (user.count() == 0) {
    return {thinking.budget, "the profile's budget, since the user has no history yet", typical};
  }

  const Lengths& shape = find(key);
  const Distribution lengths =
      shape.refine(user.refine(find({key.upstream}).refine(prior(thinking.budget))));
  const Tokens learned = quantile(lengths, target_share + user.correction);
  FirstGrant grant{std::clamp(learned, thinking.min, thinking.max),
                   fmt::format("learned from {} of the user's thoughts, {} of this shape ({})",
                               user.count(), shape.count(), key.shape),
                   quantile(lengths, 0.5)};
  if (learned < thinking.min) grant.reason += fmt::format("; {} was raised to min", learned);
  if (learned > thinking.max) grant.reason += fmt::format("; {} was lowered to max", learned);
  return grant;
}

void Learner::observe(const HistogramKey& key, Tokens granted, Tokens thought_tokens, bool ended) {
  // A model that skips its thought says nothing about how long its thoughts are.
  if (thought_tokens == 0) return;
  change({key.upstream}).observe(thought_tokens, ended, model_half_life);
  change(key).observe(thought_tokens, ended, user_half_life);
  Lengths& user = change({key.upstream, key.user});
  user.observe(thought_tokens, ended, user_half_life);

  const bool missed = thought_tokens + (ended ? 0 : 1) > granted;
  if (!missed && !ended) return;  // Nobody knows whether it would have fitted.
  const double surprise = (missed ? 1 : 0) - (1 - target_share);
  user.correction =
      std::clamp(user.correction + (correction_step * surprise), min_correction, max_correction);
}

std::optional<Tokens> Learner::usual_grant(std::string_view user,
                                           const ThinkingSettings& thinking) const {
  if (thinking.mode == ThinkingMode::off) return std::nullopt;
  HistogramKey usual;
  std::int64_t most = 0;
  for (const auto& [key, lengths] : histograms_) {
    if (key.user != user || key.shape.empty() || lengths.count() <= most) continue;
    usual = key;
    most = lengths.count();
  }
  return most == 0 ? thinking.budget : first_grant(usual, thinking).tokens;
}

void Learner::forget(std::string_view user) {
  std::erase_if(histograms_, [&](const auto& it) { return belongs_to(it.first.user, user); });
  std::erase_if(changed_, [&](const HistogramKey& it) { return belongs_to(it.user, user); });
}

std::vector<std::pair<HistogramKey, std::string>> Learner::take_changes() {
  std::vector<std::pair<HistogramKey, std::string>> changes;
  for (const HistogramKey& key : std::exchange(changed_, {})) {
    changes.emplace_back(key, find(key).to_json());
  }
  return changes;
}

const Distribution& Learner::prior(Tokens budget) const {
  const auto known = priors_.find(budget);
  return known != priors_.end() ? known->second : priors_[budget] = prior_around(budget);
}

const Lengths& Learner::find(const HistogramKey& key) const {
  static const Lengths none;
  const auto found = histograms_.find(key);
  return found == histograms_.end() ? none : found->second;
}

Lengths& Learner::change(const HistogramKey& key) {
  changed_.insert(key);
  return histograms_[key];
}

}  // namespace tazuna
