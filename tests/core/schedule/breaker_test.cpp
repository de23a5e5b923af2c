#include "core/schedule/breaker.hpp"

#include <gtest/gtest.h>

namespace tazuna {
namespace {

TEST(Breaker, ARecoveredEngineStartsAtOneSlotAndDoublesWithEachLegsProgress) {
  Breaker breaker;
  EXPECT_EQ(breaker.slots(6), 6);
  Breaker::Pass crashed = breaker.begin_leg();
  breaker.trip();
  EXPECT_FALSE(breaker.on_progress(crashed));
  EXPECT_EQ(breaker.slots(6), 0);
  breaker.close();
  for (const int slots : {1, 2, 4, 6}) {
    EXPECT_EQ(breaker.slots(6), slots);
    Breaker::Pass pass = breaker.begin_leg();
    EXPECT_TRUE(breaker.on_progress(pass));
    EXPECT_FALSE(breaker.on_progress(pass));
  }
}

TEST(Breaker, BacksOffLongerEachTimeButUnderTwoSeconds) {
  Breaker breaker;
  std::vector<Duration::rep> pauses;
  for (int i = 0; i < 5; ++i) {
    breaker.trip();
    pauses.push_back(breaker.back_off().count());
    breaker.close();
  }
  EXPECT_EQ(pauses, (std::vector<Duration::rep>{100, 400, 1000, 1500, 1500}));
}

TEST(Breaker, ALegThatOverlappedAnotherDidNotRunAlone) {
  Breaker breaker;
  const Breaker::Pass first = breaker.begin_leg();
  EXPECT_TRUE(breaker.ran_alone(first));
  const Breaker::Pass second = breaker.begin_leg();
  breaker.end_leg();
  EXPECT_FALSE(breaker.ran_alone(first) || breaker.ran_alone(second));
}

TEST(Breaker, BlamesTheEngineOnlyForTwoUsersFailuresWithNoProgressBetween) {
  Breaker breaker;
  EXPECT_FALSE(breaker.is_engine_to_blame("ann"));
  EXPECT_FALSE(breaker.is_engine_to_blame("ann"));
  Breaker::Pass pass = breaker.begin_leg();
  breaker.on_progress(pass);
  EXPECT_FALSE(breaker.is_engine_to_blame("bob"));
  EXPECT_TRUE(breaker.is_engine_to_blame("ann"));
}

}  // namespace
}  // namespace tazuna
