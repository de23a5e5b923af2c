#include <gtest/gtest.h>

#include "core/schedule/quotas.hpp"
#include "core/schedule/waiting_room.hpp"

namespace tazuna {
namespace {

TEST(WaitingRoom, ShedsTheLeastUrgentClassThenItsHeaviestUsersNewestTurn) {
  WaitingRoom room({.turns = 1, .bytes = 100});
  room.enter(1, "flood", Priority::normal, 1);
  room.enter(2, "flood", Priority::normal, 1);
  room.enter(3, "night", Priority::batch, 1);
  room.enter(4, "other", Priority::normal, 1);
  for (const TurnId id : {3U, 2U, 4U}) EXPECT_EQ(room.shed(), id);
  EXPECT_FALSE(room.shed());
}

TEST(WaitingRoom, OverItsBytesShedsWhoeverHoldsTheMost) {
  WaitingRoom room({.turns = 10, .bytes = 100});
  room.enter(1, "large", Priority::normal, 90);
  room.enter(2, "small", Priority::normal, 6);
  room.enter(3, "small", Priority::normal, 6);
  EXPECT_EQ(room.shed(), 1U);
  EXPECT_FALSE(room.shed());
}

TEST(WaitingRoom, AnUrgentUsersFloodDoesNotLockBatchOut) {
  WaitingRoom room({.turns = 30, .bytes = 9000});
  for (TurnId id = 1; id <= 30; ++id) {
    room.enter(id, "flood", id <= 15 ? Priority::normal : Priority::interactive, 1);
  }
  room.enter(31, "night", Priority::batch, 1);
  EXPECT_EQ(room.shed(), 15U);
}

TEST(WaitingRoom, ATurnThatCanNeverFitCostsNoOtherItsPlace) {
  WaitingRoom room({.turns = 10, .bytes = 100});
  room.enter(1, "night", Priority::batch, 1);
  room.enter(2, "large", Priority::normal, 101);
  EXPECT_EQ(room.shed(), 2U);
  EXPECT_FALSE(room.shed());
}

TEST(Quotas, RequestsAreCountedOverASlidingMinuteAndRefusalsAreFree) {
  const Limits limits{.requests_per_minute = 2};
  Quotas quotas;
  EXPECT_FALSE(quotas.admit("a", limits, 0));
  EXPECT_FALSE(quotas.admit("a", limits, 30'000));
  EXPECT_EQ(quotas.admit("a", limits, 59'000)->retry_after, Duration(1000));
  EXPECT_FALSE(quotas.admit("b", limits, 59'000));
  EXPECT_FALSE(quotas.admit("a", limits, 60'000));
  EXPECT_EQ(quotas.requests("a", limits, 60'000)->remaining, 0);
  quotas.refund("a", 60'000);
  EXPECT_EQ(quotas.requests("a", limits, 60'000)->remaining, 1);
}

TEST(Quotas, TokensComeBackAtMidnightUtc) {
  constexpr std::int64_t midnight = std::int64_t{20'000} * 86'400'000;
  const Limits limits{.requests_per_minute = 5, .tokens_per_day = 100};
  Quotas quotas;
  quotas.charge("a", 99, midnight - 9000);
  EXPECT_FALSE(quotas.admit("a", limits, midnight - 8000));
  quotas.charge("a", 500, midnight - 7000);
  EXPECT_EQ(quotas.admit("a", limits, midnight - 6000)->retry_after, Duration(6000));
  EXPECT_EQ(quotas.requests("a", limits, midnight - 6000)->remaining, 4);
  EXPECT_EQ(quotas.tokens("a", limits, midnight)->remaining, 100);
}

TEST(WaitingRoom, ALowerLimitRefusesOnlyMoreTurns) {
  WaitingRoom room({.turns = 3, .bytes = 100});
  for (TurnId id = 1; id <= 3; ++id) room.enter(id, "a", Priority::normal, 1);
  room.set_limit({.turns = 1, .bytes = 100});
  EXPECT_EQ(room.shed(), std::nullopt);
  room.leave(1);
  room.enter(4, "a", Priority::normal, 1);
  EXPECT_EQ(room.shed(), 4);
  EXPECT_EQ(room.shed(), std::nullopt);
}

}  // namespace
}  // namespace tazuna
