#include "core/schedule/line_shares.hpp"

#include <gtest/gtest.h>

namespace tazuna {
namespace {

using Shares = std::vector<std::int64_t>;

TEST(LineShares, GoToTheUserAndThenTheBatchThatRunTheFewest) {
  const std::vector<BatchDemand> batches = {{"ann", 4, 900}, {"ann", 0, 1}, {"bob", 0, 900}};
  EXPECT_EQ(share_lines(batches, {{"ann", 9}, {"bob", 9}}, 4), (Shares{0, 0, 4}));
  EXPECT_EQ(share_lines(batches, {{"ann", 1}, {"bob", 4}}, 9), (Shares{0, 1, 2}));
  EXPECT_EQ(share_lines(batches, {{"ann", 5}}, 9), (Shares{2, 1, 0}));
  EXPECT_EQ(share_lines(batches, {{"ann", 9}, {"bob", 9}}, -1), (Shares{0, 0, 0}));
}

}  // namespace
}  // namespace tazuna
