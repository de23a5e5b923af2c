#include "core/turn/thought.hpp"

#include <gtest/gtest.h>

namespace tazuna {
namespace {

Plan plan_to_think(Tokens first_grant, Tokens ceiling) {
  return {.models = {{"m", ""}}, .thinks = true, .first_grant = first_grant, .ceiling = ceiling};
}

std::optional<ThoughtEnd> think(Thought& thought, std::string text) {
  return thought.add({.thought = std::move(text), .thought_tokens = 1}, "");
}

TEST(Thought, ExtendsItsGrantAndAsksToBeClosedAtTheCeiling) {
  Thought thought(plan_to_think(1, 3));
  EXPECT_EQ(think(thought, "a"), std::nullopt);
  EXPECT_EQ(think(thought, "b"), std::nullopt);
  EXPECT_EQ(think(thought, "c"), ThoughtEnd::ceiling);
  EXPECT_EQ(thought.grant().tokens(), 3);
  EXPECT_EQ(thought.end(), ThoughtEnd::unfinished);
}

TEST(Thought, KeepsItsFirstEnd) {
  Thought thought(plan_to_think(5, 5));
  think(thought, "a");
  thought.close(ThoughtEnd::loop);
  EXPECT_EQ(thought.end_naturally(), 0);
  EXPECT_EQ(thought.end(), ThoughtEnd::loop);
}

TEST(Thought, BlankLinesAloneAreNoThought) {
  Thought thought(plan_to_think(1, 1));
  EXPECT_EQ(think(thought, "\n\n"), std::nullopt);
  EXPECT_EQ(thought.lead(), "\n\n");
  EXPECT_EQ(thought.end_naturally(), 1);
  EXPECT_EQ(thought.end(), ThoughtEnd::none);
}

TEST(Thought, CanBeShortenedOnlySoOften) {
  Thought thought(plan_to_think(5, 5));
  EXPECT_FALSE(thought.shorten());
  think(thought, "a");
  for (int i = 0; i < max_shortenings; ++i) EXPECT_TRUE(thought.shorten());
  EXPECT_FALSE(thought.shorten());
}

}  // namespace

}  // namespace tazuna
