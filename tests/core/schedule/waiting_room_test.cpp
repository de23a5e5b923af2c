#include <gtest/gtest.h>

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
