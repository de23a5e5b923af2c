#include "base/chat/waits.hpp"

#include <gmock/gmock.h>

namespace tazuna {
namespace {

using namespace std::chrono_literals;

TEST(WaitLog, ListsEachCauseWithItsTimeAndNoWaitOfNoLength) {
  WaitLog log;
  log.set_cause(WaitCause::user_limit, 1ms);
  log.set_cause(WaitCause::slot, 1ms);
  log.set_cause(std::nullopt, 5ms);
  log.set_cause(WaitCause::engine_down, 9ms);
  EXPECT_THAT(log.all(10ms), testing::ElementsAre(Wait{WaitCause::slot, 1ms, 4ms},
                                                  Wait{WaitCause::engine_down, 9ms, 1ms}));
  EXPECT_EQ(log.total(12ms), 7ms);
  EXPECT_EQ(log.total_of_outages(12ms), 3ms);
}

TEST(WaitLog, PastItsLimitItLosesNoTime) {
  WaitLog log;
  for (int i = 0; i < 1000; ++i) {
    log.set_cause(i % 2 == 0 ? WaitCause::slot : WaitCause::retry, Duration(i));
  }
  EXPECT_EQ(log.all(1s).size(), WaitLog::max_listed_apart);
  EXPECT_EQ(log.total(1s), 1s);
}

}  // namespace
}  // namespace tazuna
