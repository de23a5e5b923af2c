#include "core/budget/ceiling_advice.hpp"

#include <gtest/gtest.h>

namespace tazuna {
namespace {

class CeilingAdvice : public testing::Test {
 protected:
  CeilingAdvice() {
    settings.profiles["p"].thinking.max = 100;
    settings.profiles["q"].thinking.max = 500;
  }
  std::vector<CeilingFinding> findings() const { return find_ceilings(counts, settings, "ann"); }

  Settings settings;
  std::vector<ThoughtCount> counts;
};

TEST_F(CeilingAdvice, ItTakesMoreThanOneThoughtAndMoreThanATenth) {
  counts = {{"p", "m", 100, 0, CeilingReason::profile, 1, 100}};
  EXPECT_EQ(findings().at(0).suggested_max(), std::nullopt);
  counts.push_back(counts[0]);
  EXPECT_EQ(findings().at(0).suggested_max(), 200);
  counts.push_back({"p", "m", 100, 0, std::nullopt, 18, 900});
  EXPECT_EQ(findings().at(0).suggested_max(), std::nullopt);
}

TEST_F(CeilingAdvice, OnlyThePresentSettingCountsAndEachProfileByItself) {
  counts = {{"p", "m", 50, 0, CeilingReason::profile, 9, 450},
            {"p", "m", 50, 0, std::nullopt, 99, 990},
            {"p", "m", 100, 0, CeilingReason::profile, 2, 200},
            {"q", "m", 500, 0, CeilingReason::profile, 3, 1500},
            {"gone", "m", 500, 0, CeilingReason::profile, 3, 1500}};
  ASSERT_EQ(findings().size(), 2);
  EXPECT_EQ(findings()[0].suggested_max(), 1000);
  EXPECT_EQ(findings()[1].suggested_max(), 200);
}

TEST_F(CeilingAdvice, AContextIsTheRealCeilingUntilItIsRaised) {
  counts = {{"q", "m", 500, 128, CeilingReason::context, 1, 10, "1"},
            {"q", "m", 500, 128, CeilingReason::context, 3, 270, "2"}};
  EXPECT_EQ(findings().at(0).usual_tokens, 90);
  EXPECT_TRUE(findings().at(0).is_worth_a_change());
  EXPECT_EQ(findings().at(0).suggested_max(), std::nullopt);
  counts.push_back({"q", "m", 500, 4096, std::nullopt, 1, 300, "3"});
  EXPECT_TRUE(findings().empty());
}

}  // namespace
}  // namespace tazuna
