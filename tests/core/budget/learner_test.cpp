#include "core/budget/learner.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace tazuna {
namespace {

constexpr ThinkingSettings wide_open{.budget = 3000, .max = 1'000'000, .min = 1};

// The share of thoughts that fit their first grant. Those over `cut_at` are cut there.
double share_that_fit(Learner& learner, const HistogramKey& key, Tokens longest,
                      Tokens cut_at = 1'000'000) {
  std::mt19937 dice(1);
  int fitted = 0;
  constexpr int turns = 1000;
  for (int turn = 0; turn < turns; ++turn) {
    const Tokens length = 1 + (static_cast<Tokens>(dice()) % longest);
    const Tokens grant = learner.first_grant(key, wide_open).tokens;
    const bool cut = length > cut_at && turn % 2 == 0;
    learner.observe(key, grant, cut ? cut_at : length, !cut);
    fitted += length <= grant ? 1 : 0;
  }
  return static_cast<double>(fitted) / turns;
}

TEST(Learner, NineInTenFitAndEachShapeAndUserHasItsOwnGrant) {
  Learner learner;
  const HistogramKey brief{"m", "ann", "a"};
  const HistogramKey long_winded{"m", "ann", "b"};
  EXPECT_NEAR(share_that_fit(learner, brief, 200), 0.9, 0.03);
  EXPECT_NEAR(share_that_fit(learner, long_winded, 20'000), 0.9, 0.03);
  EXPECT_LT(learner.first_grant(brief, wide_open).tokens, 250);
  EXPECT_EQ(learner.first_grant({"m", "bob", "a"}, wide_open).tokens, 3000);
  EXPECT_EQ(learner.first_grant({"other", "ann", "a"}, wide_open).tokens, 3000);
  EXPECT_EQ(learner.first_grant(long_winded, {.budget = 10, .max = 500, .min = 5}).tokens, 500);
}

TEST(Learner, ACutThoughtDoesNotPassForAShortOne) {
  Learner learner;
  const HistogramKey key{"m", "ann", "a"};
  EXPECT_NEAR(share_that_fit(learner, key, 1000, 100), 0.9, 0.03);
  for (int turn = 0; turn < 300; ++turn) learner.observe(key, 900, 100, false);
  EXPECT_GT(learner.first_grant(key, wide_open).tokens, 800);
}

TEST(Learner, AThoughtThatIsCutAtItsGrantIsAMiss) {
  Learner learner;
  const HistogramKey key{"m", "ann", "a"};
  std::mt19937 dice(1);
  int fitted = 0;
  for (int turn = 0; turn < 1000; ++turn) {
    const Tokens length = 1 + (static_cast<Tokens>(dice()) % 1000);
    const Tokens grant = learner.first_grant(key, wide_open).tokens;
    learner.observe(key, grant, std::min(length, grant), length < grant);
    fitted += length < grant ? 1 : 0;
  }
  EXPECT_NEAR(fitted, 900, 40);
}

TEST(Learner, GivesTheSameGrantAfterBeingStored) {
  Learner learner;
  const HistogramKey key{"m", "ann", "a"};
  share_that_fit(learner, key, 5000);
  Learner restored;
  for (const auto& [whose, json] : learner.take_changes()) {
    restored.restore(whose, Lengths::from_json(json).value());
  }
  EXPECT_EQ(restored.first_grant(key, wide_open).tokens,
            learner.first_grant(key, wide_open).tokens);
  EXPECT_TRUE(learner.take_changes().empty());
}

TEST(Learner, AnEmptyThoughtLeavesTheGrantAlone) {
  Learner learner;
  const HistogramKey key{"m", "ann", "a"};
  const ThinkingSettings thinking{.budget = 40, .max = 160, .min = 10};
  learner.observe(key, 40, 0, true);
  EXPECT_EQ(learner.first_grant(key, thinking).tokens, 40);
}

}  // namespace
}  // namespace tazuna
