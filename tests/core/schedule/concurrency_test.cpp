#include <gmock/gmock.h>

#include "core/schedule/scheduler.hpp"

namespace tazuna {
namespace {

using testing::ElementsAre;

class TeamOfTwoSlots : public testing::Test {
 protected:
  TeamOfTwoSlots() { scheduler.set_slots(0, 4); }

  TurnId arrive(Ticket ticket, bool is_in_team = true) {
    ticket.team = "lab";
    if (is_in_team) ticket.team_max_concurrent = 2;
    const TurnId id = scheduler.add(ticket, {});
    scheduler.wait(id, {{0}});
    dispatch();
    return id;
  }
  void dispatch() {
    while (const auto id = scheduler.enforce_user_limits({})) scheduler.wait(*id, {{0}});
    while (const auto decision = scheduler.decide({})) {
      if (decision->preempted) scheduler.wait(*decision->preempted, {{0}});
    }
  }

  Scheduler scheduler{1};
};

TEST_F(TeamOfTwoSlots, ItsUsersShareThemAndOthersAreNotHeldUp) {
  const TurnId first = arrive({"ann"});
  arrive({"bob"});
  const TurnId third = arrive({"cy"});
  EXPECT_EQ(scheduler.cause_of_wait(third), WaitCause::team_limit);
  EXPECT_TRUE(scheduler.engine_of(arrive({"other"}, false)));
  scheduler.remove(first);
  dispatch();
  EXPECT_TRUE(scheduler.engine_of(third));
}

TEST_F(TeamOfTwoSlots, AnInteractiveTurnTakesOneFromATeammatesBatch) {
  arrive({"night", Priority::batch});
  arrive({"night", Priority::batch});
  EXPECT_TRUE(scheduler.engine_of(arrive({"ann", Priority::interactive})));
  EXPECT_EQ(scheduler.legs_of("night"), 1);
}

TEST_F(TeamOfTwoSlots, ABacklogBehindAUsersOwnLimitKeepsNoTeammateOut) {
  arrive({"ann", Priority::interactive, 1});
  const TurnId held = arrive({"ann", Priority::interactive, 1});
  EXPECT_EQ(scheduler.cause_of_wait(held), WaitCause::user_limit);
  EXPECT_TRUE(scheduler.engine_of(arrive({"night", Priority::batch})));
}

TEST_F(TeamOfTwoSlots, TurnsForAnEngineThatIsDownTakeNoneUntilItIsBack) {
  scheduler.set_engine_count(2);
  arrive({"night", Priority::batch});
  for (int i = 0; i < 2; ++i) {
    scheduler.wait(scheduler.add({.user = "ann", .team = "lab", .team_max_concurrent = 2}, {}),
                   {{1}});
  }
  arrive({"night", Priority::batch});
  EXPECT_EQ(scheduler.legs_of("night"), 2);
  scheduler.set_slots(1, 4);
  dispatch();
  EXPECT_EQ(scheduler.legs_of("ann"), 2);
  EXPECT_EQ(scheduler.legs_of("night"), 0);
}

TEST_F(TeamOfTwoSlots, OnASharedStoreTheyMustBeLeased) {
  scheduler.use_user_leases(true);
  arrive({"ann"});
  const TurnId later = arrive({"bob"});
  EXPECT_EQ(scheduler.legs_of("lab"), 0);
  EXPECT_EQ(scheduler.cause_of_wait(later), WaitCause::slot);
  EXPECT_EQ(scheduler.renew_user_demands().at(0).demand.turns[Priority::normal], 2);
  scheduler.set_user_lease("lab", 1, 1);
  dispatch();
  EXPECT_EQ(scheduler.cause_of_wait(later), WaitCause::team_limit);
  EXPECT_EQ(scheduler.legs_of("lab"), 1);
}

TEST_F(TeamOfTwoSlots, WaitingTurnsAreListedByWhoGoesNext) {
  scheduler.set_slots(0, 0);
  const TurnId nights = arrive({"night", Priority::batch}, false);
  const TurnId first = arrive({"ann"}, false);
  const TurnId later = arrive({"ann"}, false);
  const TurnId of_bob = arrive({"bob"}, false);
  EXPECT_THAT(scheduler.waiting_in_order(), ElementsAre(first, of_bob, later, nights));
}

}  // namespace
}  // namespace tazuna
