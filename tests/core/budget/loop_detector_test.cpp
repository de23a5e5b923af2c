#include "core/budget/loop_detector.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

namespace tazuna {
namespace {

// Random words that never repeat for long, with `sentence_end` after every twelfth.
std::string prose(const std::vector<std::string>& letters, std::string_view space,
                  std::string_view sentence_end) {
  std::mt19937 dice(1);
  std::string text;
  for (int word = 1; word <= 3000; ++word) {
    for (int i = 0; i < 4; ++i) text += letters[dice() % letters.size()];
    text += word % 12 == 0 ? sentence_end : space;
  }
  return text;
}

TEST(LoopDetector, CatchesALoopInEachLanguageEvenIfItCounts) {
  for (const char* pattern : {"Wait, maybe the answer is {}. No, let me check that again. ",
                              "待って、答えは{}かもしれない。いや、もう一度確認しよう。",
                              "等等，答案可能是{}。不对，让我再检查一遍。"}) {
    LoopDetector detector;
    int rounds = 0;
    while (rounds < 1000 && !detector.feed(fmt::format(fmt::runtime(pattern), rounds))) ++rounds;
    EXPECT_GT(rounds, 5) << pattern;
    EXPECT_LT(rounds, 150) << pattern;
  }
}

TEST(LoopDetector, TellsWordSaladFromLongProse) {
  const std::vector<std::string> latin = {"a", "e", "i", "o", "t", "n", "s", "r", "l", "d"};
  const std::vector<std::string> wide = {"あ", "の", "を", "山", "川",
                                         "的", "是", "人", "大", "学"};
  EXPECT_FALSE(LoopDetector().feed(prose(latin, " ", ". ")));
  EXPECT_TRUE(LoopDetector().feed(prose(latin, " ", " ")));
  EXPECT_FALSE(LoopDetector().feed(prose(wide, "", "。")));
  EXPECT_TRUE(LoopDetector().feed(prose(wide, "", "、")));
}

}  // namespace
}  // namespace tazuna
