#include "core/turn/retries.hpp"

#include <gtest/gtest.h>

namespace tazuna {
namespace {

TEST(Retries, OnlyFruitlessLegsInARowEndATurn) {
  Retries retries;
  retries.begin_leg(5);
  for (int i = 1; i < max_fruitless_legs; ++i) EXPECT_TRUE(retries.allows_another_leg(5));
  EXPECT_TRUE(retries.allows_another_leg(6));
  retries.begin_leg(6);
  for (int i = 1; i < max_fruitless_legs; ++i) EXPECT_TRUE(retries.allows_another_leg(6));
  EXPECT_FALSE(retries.allows_another_leg(6));
}

TEST(Retries, TheLatestCorrectionIsKeptUntilTheLimit) {
  Retries retries;
  for (int i = 1; i < max_rejections; ++i) EXPECT_TRUE(retries.allows_correction("first"));
  EXPECT_FALSE(retries.allows_correction("last"));
  EXPECT_EQ(retries.correction, "last");
}

}  // namespace

}  // namespace tazuna
