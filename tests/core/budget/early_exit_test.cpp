#include "core/budget/early_exit.hpp"

#include <gtest/gtest.h>

namespace tazuna {
namespace {

const Trial sure_of_7{"{7}", 0.993, true, 6};

TEST(EarlyExit, CutsOnlyAtItsRule) {
  EarlyExit early_exit({.cuts = true, .usual_remainder = 500, .cue = "So: "});
  EXPECT_FALSE(early_exit.on_trial(256, {"{7}", 0.98, true, 6}));
  EXPECT_FALSE(early_exit.on_trial(384, {"{7}", 1, false, 6}));
  EXPECT_FALSE(early_exit.on_trial(512, {"", 1, true, 6}));
  EXPECT_TRUE(early_exit.on_trial(640, sure_of_7));
  EXPECT_EQ(early_exit.conclusion(), "So: {7}");
  EXPECT_EQ(early_exit.next_trial_at(), std::nullopt);
  EXPECT_EQ(to_json(early_exit.outcome(640, false, 100)),
            R"({"audit":false,"threshold":0.99,"trials":4,"trial_tokens":24,"net_tokens":376,)"
            R"("settled_at":640,"kept_answer":false})");
  EXPECT_TRUE(early_exit.is_answer_in("It is **7**."));
  EXPECT_FALSE(early_exit.is_answer_in("It is 8."));
}

TEST(EarlyExit, AnAuditNeverCutsAndComparesEachRulesAnswerWithTheLast) {
  EarlyExit audit({});
  EXPECT_FALSE(audit.wants_last_trial());
  EXPECT_FALSE(audit.on_trial(256, {"{5}", 0.92, true, 6}));
  EXPECT_FALSE(audit.on_trial(400, sure_of_7));
  EXPECT_EQ(audit.outcome(1000, true, 50).stops, std::nullopt);
  ASSERT_TRUE(audit.wants_last_trial());
  audit.on_last_trial({R"({\text{7.0}})", 1, true, 6});

  const auto stops = audit.outcome(1000, true, 50).stops.value();
  EXPECT_TRUE(stops[0]->changed);
  EXPECT_FALSE(stops[usual_stop_rule]->changed);
  EXPECT_EQ(stops[usual_stop_rule]->spared_tokens, 600);
  EXPECT_EQ(stops[usual_stop_rule + 1], std::nullopt);
  EXPECT_EQ(audit.outcome(1000, false, 50).stops, std::nullopt);
}

TEST(EarlyExit, TrialsGetRarerAsTheThoughtGrowsAndEndAfterThreeWithNoAnswer) {
  EarlyExit early_exit({});
  EXPECT_EQ(early_exit.next_trial_at(), 256);
  early_exit.on_trial(256, {});
  EXPECT_EQ(early_exit.next_trial_at(), 384);
  early_exit.on_trial(8000, {});
  EXPECT_EQ(early_exit.next_trial_at(), 9000);
  early_exit.on_trial(9000, {});
  EXPECT_EQ(early_exit.next_trial_at(), std::nullopt);
}

TEST(EarlyExit, SlowPausesPutOffTheNextTrial) {
  EarlyExit early_exit({});
  Duration now = {};
  Tokens length = 0;
  for (int pauses = 0; pauses < 3; ++pauses) {
    early_exit.begin_leg(pauses > 0);
    early_exit.on_output(length + 1, now);
    length += 101;
    early_exit.on_output(length, now += Duration(100 * 20));
    early_exit.on_trial(length, {"{7}", 0.5, false, 5});
    now += Duration(90 * 20);  // as long as 90 tokens take
  }
  // The first pause is free, and the third is not over.
  EXPECT_EQ(early_exit.next_trial_at(), 10 * (90 + 5));
}

TEST(EarlyExit, OneAnswerHasOneSpelling) {
  EXPECT_EQ(normalised_answer(R"({\$1,234,567.00})"), normalised_answer("{ 1234567 }"));
  EXPECT_EQ(normalised_answer(R"({\dfrac{1}{2}})"), normalised_answer(R"({\frac{1}{2}})"));
  EXPECT_NE(normalised_answer(R"({\frac{1}{23}})"), normalised_answer(R"({\frac{12}{3}})"));
  EXPECT_NE(normalised_answer("{1.05}"), normalised_answer("{15}"));
  EXPECT_NE(normalised_answer("{-3}"), normalised_answer("{3}"));
}

}  // namespace
}  // namespace tazuna
