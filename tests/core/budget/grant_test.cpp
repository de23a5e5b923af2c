#include "core/budget/grant.hpp"

#include <gtest/gtest.h>

namespace tazuna {
namespace {

TEST(Grant, DoublesWhenPassedAndStopsAtTheCeiling) {
  Grant grant(100, 350);
  grant.cover(100);
  EXPECT_EQ(grant.extensions(), 0);
  grant.cover(101);
  EXPECT_EQ(grant.tokens(), 200);
  grant.cover(9999);
  EXPECT_EQ(grant.tokens(), 350);
  EXPECT_EQ(grant.extensions(), 2);
}

TEST(Grant, LeavesRoomForTheAnswer) {
  const auto ceiling = [](Tokens room, std::optional<Tokens> answer_limit) {
    Grant grant(8000, 32000);
    grant.leave_room(room, answer_limit);
    return grant.ceiling();
  };
  EXPECT_EQ(ceiling(100'000, {}), 32000);
  EXPECT_EQ(ceiling(30'000, {}), 30'000 - 4096 - 64);
  EXPECT_EQ(ceiling(4000, {}), 3000 - 64);
  EXPECT_EQ(ceiling(4000, 100), 3900 - 64);
  EXPECT_EQ(ceiling(10, {}), 0);
}

}  // namespace
}  // namespace tazuna
