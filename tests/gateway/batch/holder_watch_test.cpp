#include "gateway/batch/holder_watch.hpp"

#include <gtest/gtest.h>

namespace tazuna {
namespace {

TEST(HolderWatch, CountsOnlySilenceThatItHasWatched) {
  using std::chrono::seconds;
  HolderWatch watch;
  EXPECT_TRUE(watch.find_dead({{"a", 1}, {"b", 1}}, seconds(100)).empty());
  // The store was away for a minute, so nobody could beat.
  for (int at = 160; at < 164; ++at)
    EXPECT_TRUE(watch.find_dead({{"a", 1}, {"b", at}}, seconds(at)).empty());
  const auto dead = watch.find_dead({{"a", 1}, {"b", 164}}, seconds(164));
  ASSERT_EQ(dead.size(), 1U);
  EXPECT_EQ(dead[0].gateway, "a");
}

}  // namespace
}  // namespace tazuna
