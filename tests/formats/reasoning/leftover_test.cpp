#include "formats/reasoning/leftover.hpp"

#include "support/property.hpp"

namespace tazuna {
namespace {

std::string through_guard(std::string_view text) {
  LeftoverGuard guard(think_tags(), 40);
  std::string answer;
  for (const auto piece : split_anywhere(text, 6)) {
    for (const Delta& delta : guard.feed({.answer = std::string(piece)})) answer += delta.answer;
  }
  for (const Delta& delta : guard.release()) answer += delta.answer;
  return answer;
}

RC_GTEST_PROP(LeftoverGuard, DropsThoughtUpToItsSecondClose, ()) {
  RC_ASSERT(through_guard("and so on</think>Four") == "Four");
  RC_ASSERT(through_guard("call `f()`</think>Four") == "Four");
}

RC_GTEST_PROP(LeftoverGuard, KeepsAnAnswerThatOnlySpeaksOfTags, ()) {
  for (const std::string& text :
       {std::string("End with `</think>`."), std::string("Between <think> and </think>."),
        std::string(50, 'x') + "</think>"}) {
    RC_ASSERT(through_guard(text) == text);
  }
}

TEST(LeftoverGuard, WhileItOnlyWatchesTextPassesAtOnceAndALeftoverIsStillSeen) {
  LeftoverGuard guard(think_tags(), 40, LeftoverGuard::Mode::only_watch);
  EXPECT_EQ(guard.feed({.answer = "and so"}).size(), 1U);
  EXPECT_EQ(guard.take_outcome(), std::nullopt);
  EXPECT_EQ(guard.feed({.answer = "</think>Four"}).at(0).answer, "Four");
  EXPECT_EQ(guard.take_outcome(), CloseOutcome::leftover);
}

TEST(LeftoverGuard, OnlyAnAnswerThatWasSeenThroughCountsAsClean) {
  LeftoverGuard cut(think_tags(), 40);
  LeftoverGuard finished(think_tags(), 40);
  for (LeftoverGuard* guard : {&cut, &finished}) guard->feed({.answer = "Four"});
  cut.release();
  finished.finish();
  EXPECT_EQ(cut.take_outcome(), std::nullopt);
  EXPECT_EQ(finished.take_outcome(), CloseOutcome::clean);
}

TEST(CloseHistory, TrustTakesTwentyCleanClosesAndEndsWithOneLeftover) {
  CloseHistory history;
  for (int i = 0; i < 20; ++i) {
    EXPECT_FALSE(history.closes_cleanly());
    history.add(CloseOutcome::clean);
  }
  EXPECT_TRUE(history.closes_cleanly());
  history.add(CloseOutcome::leftover);
  EXPECT_FALSE(history.closes_cleanly());
}

}  // namespace
}  // namespace tazuna
