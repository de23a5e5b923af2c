#include "core/policy/short_answers.hpp"

#include <gtest/gtest.h>

#include "support/requests.hpp"

namespace tazuna {
namespace {

bool may_be_cut(std::string_view prose, std::string_view members = "",
                TaskType task = TaskType::reasoning) {
  return why_no_early_exit(prompt_with(members), {}, task, prose).empty();
}

TEST(ShortAnswers, OneQuestionMayBeCut) {
  for (const char* prose :
       {"Ann has 3 pens and buys 4. How many has she?", "Find f(2) if f(x) = 3x",
        "Which is a gas? a) iron b) neon c) salt", "りんごは全部で何個ですか?"}) {
    EXPECT_TRUE(may_be_cut(prose)) << prose;
  }
}

TEST(ShortAnswers, SeveralAnswersAndProseAreLeftAlone) {
  for (const char* prose :
       {"How old is Ann? How old is Bob?", "(1) Find x. (2) Find y.", "1. Find x.\n2. Find y.",
        "a) Find x. b) Find y.", "List the primes below 30", "What is x, and what is y?",
        "Find the area and the perimeter.", "Prove that 7 is prime.",
        "Write a program to solve this equation", "Solve it and explain each step.",
        "縦と横はそれぞれ何cmですか", "请证明这个不等式", "两人分别是多少岁"}) {
    EXPECT_FALSE(may_be_cut(prose)) << prose;
  }
  EXPECT_FALSE(may_be_cut("Write a poem", "", TaskType::chat));
  EXPECT_FALSE(may_be_cut("What does it print?", "", TaskType::code));
}

TEST(ShortAnswers, SoAreToolsFormatsAndSamplingThatAPauseWouldDisturb) {
  for (const char* members : {R"("tools":[{"type":"function","function":{"name":"f"}}])",
                              R"("response_format":{"type":"json_object"})", R"("seed":1)",
                              R"("presence_penalty":1.5)"}) {
    EXPECT_FALSE(may_be_cut("What is 6 * 7?", members)) << members;
  }
  EXPECT_TRUE(may_be_cut("What is 6 * 7?", R"("seed":1,"temperature":0,"presence_penalty":0)"));
}

}  // namespace
}  // namespace tazuna
