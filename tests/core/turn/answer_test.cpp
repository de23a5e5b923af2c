#include "core/turn/answer.hpp"

#include <gtest/gtest.h>

#include "support/requests.hpp"

namespace tazuna {
namespace {

using Added = Answer::Added;

TEST(Answer, HoldsBackWhatMayBecomeAStopString) {
  Answer written(prompt_with(R"("stop":"END")"), {});
  EXPECT_EQ(written.add({.answer = "a EN", .answer_tokens = 2}), Added::more);
  EXPECT_EQ(written.settled_text(), "a ");
  EXPECT_EQ(written.add({.answer = "D b", .answer_tokens = 2}), Added::stop_string);
  EXPECT_EQ(written.text(), "a ");
  EXPECT_EQ(written.stop_string(), "END");
}

TEST(Answer, BlankLinesBeforeItCountAgainstNoLimit) {
  Answer written(prompt_with(), 2);
  EXPECT_EQ(written.add({.answer = "\n\n", .answer_tokens = 1}), Added::only_blanks);
  EXPECT_EQ(written.add({.answer = "one two six ten", .answer_tokens = 4}), Added::up_to_limit);
  EXPECT_EQ(written.text(), "one two");
  EXPECT_EQ(written.tokens(), 2);
  EXPECT_EQ(written.markup_tokens(), 1);
}

TEST(Answer, ACallCountsOnlyOnceItIsWhole) {
  Answer written(prompt_with(), 10);
  written.add({.calling = true, .answer_tokens = 4});
  EXPECT_EQ(written.tokens_left(), 6);
  written.drop_unfinished_call();
  written.add({.calling = true, .answer_tokens = 3});
  written.count_calls();
  EXPECT_EQ(written.tokens(), 3);
}

}  // namespace

}  // namespace tazuna
