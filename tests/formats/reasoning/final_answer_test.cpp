#include "formats/reasoning/final_answer.hpp"

#include <gtest/gtest.h>

namespace tazuna {
namespace {

TEST(FinalAnswer, ABoxHoldsOneShortAnswer) {
  for (const std::string box : {"{7}", R"({\frac{1}{2}})", "{1,234,567}", "{(1, 2)}", "{東京}"}) {
    EXPECT_EQ(box_at_start(box + "\n}"), box);
  }
  for (const char* no_answer : {"{}", R"({\text{ }})", "{3, 5}", R"({2 \text{ and } 3})", " The"}) {
    EXPECT_EQ(box_at_start(no_answer), "") << no_answer;
  }
  EXPECT_EQ(box_at_start(R"({\frac{1}{2})"), std::nullopt);
  EXPECT_EQ(box_at_start(""), std::nullopt);
}

}  // namespace
}  // namespace tazuna
