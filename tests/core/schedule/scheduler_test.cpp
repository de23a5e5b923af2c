#include "core/schedule/scheduler.hpp"

#include <gtest/gtest.h>

#include <map>

namespace tazuna {
namespace {

using namespace std::chrono_literals;
using enum Priority;
using Assignment = Scheduler::Assignment;

// Engine 0 has one slot, and engine 1 is down.
class Scheduling : public testing::Test {
 protected:
  Scheduling() { scheduler.set_slots(0, 1); }

  TurnId arrive(const Ticket& ticket, SlotRequest slot_request = {{0}}) {
    const TurnId id = scheduler.add(ticket, now);
    scheduler.wait(id, std::move(slot_request));
    return id;
  }

  // The next turn to get a slot, or 0.
  TurnId next() {
    const auto decision = scheduler.decide(now);
    if (decision && decision->preempted) scheduler.wait(*decision->preempted, {{decision->engine}});
    return decision ? decision->turn : 0;
  }

  TurnId running(const Ticket& ticket, const LegProgress& progress = {}) {
    const TurnId id = arrive(ticket);
    EXPECT_EQ(next(), id);
    scheduler.report(id, progress, now);
    return id;
  }

  std::vector<TurnId> run_all() {
    std::vector<TurnId> order;
    while (const TurnId id = next()) {
      order.push_back(id);
      scheduler.remove(id);
    }
    return order;
  }

  // Every other turn that gets a slot ends at once. Returns whether `lasting` got one.
  bool serve_all_but(TurnId lasting) {
    bool has_started = false;
    while (const TurnId id = next()) {
      has_started = has_started || id == lasting;
      if (id != lasting) scheduler.remove(id);
    }
    return has_started;
  }

  Scheduler scheduler{2};
  Time now = {};
};

TEST_F(Scheduling, AHigherClassGoesFirst) {
  const TurnId last = arrive({"a", batch});
  const TurnId second = arrive({"a", normal});
  const TurnId first = arrive({"a", interactive});
  EXPECT_EQ(run_all(), (std::vector{first, second, last}));
}

TEST_F(Scheduling, ASmallerTurnGoesFirstUntilTheLargerHasWaitedLongEnough) {
  const TurnId large = arrive({.user = "a", .expected_tokens = 1000});
  now += 400s;
  const TurnId early = arrive({.user = "a", .expected_tokens = 100});
  now += 100s;
  const TurnId late = arrive({.user = "a", .expected_tokens = 100});
  EXPECT_EQ(run_all(), (std::vector{early, large, late}));
}

TEST_F(Scheduling, BackloggedUsersGetEqualTokensWhateverTheirTurnsSizes) {
  std::map<TurnId, Tokens> sizes;
  for (int i = 0; i < 1000; ++i) sizes[arrive({"long"})] = 1000;
  for (int i = 0; i < 1000; ++i) sizes[arrive({"short"})] = 100;
  std::map<Tokens, Tokens> served;
  for (int i = 0; i < 550; ++i) {
    const TurnId id = next();
    scheduler.report(id, {sizes[id]}, now);
    served[sizes[id]] += sizes[id];
    scheduler.remove(id);
  }
  EXPECT_LE(std::abs(served[1000] - served[100]), 2000);
}

TEST_F(Scheduling, ALateUserHasNoCreditForTheirAbsence) {
  for (int i = 0; i < 100; ++i) arrive({"early"});
  const auto serve_one = [&] {
    const TurnId id = next();
    scheduler.report(id, {100}, now);
    scheduler.remove(id);
    return id;
  };
  for (int i = 0; i < 50; ++i) serve_one();
  for (int i = 0; i < 50; ++i) arrive({"late"});
  int to_late_user = 0;
  for (int i = 0; i < 20; ++i) to_late_user += serve_one() > 100 ? 1 : 0;
  EXPECT_EQ(to_late_user, 10);
}

TEST_F(Scheduling, AFullEngineHoldsUpNoOtherModel) {
  scheduler.set_slots(1, 1);
  running({"a"});
  arrive({"a"});
  const TurnId other = arrive({"a"}, {{1}});
  EXPECT_EQ(next(), other);
}

TEST_F(Scheduling, TakesTheEngineWithThePrefixIfItHasRoomElseTheLeastLoaded) {
  scheduler.set_slots(0, 2);
  scheduler.set_slots(1, 8);
  std::vector<EngineId> chosen;
  for (const auto preferred : {std::optional<EngineId>(), {}, {}, {0}, {0}}) {
    arrive({"a"}, {{0, 1}, preferred});
    chosen.push_back(scheduler.decide(now)->engine);
  }
  EXPECT_EQ(chosen, (std::vector<EngineId>{0, 1, 1, 0, 1}));
}

TEST_F(Scheduling, AUserAtTheirLimitIsPassedOverOnEveryEngine) {
  scheduler.set_slots(1, 2);
  const TurnId first = running({"a", normal, 1});
  const TurnId second = arrive({"a", normal, 1}, {{1}});
  const TurnId other = arrive({"b"}, {{1}});
  EXPECT_EQ(next(), other);
  EXPECT_FALSE(scheduler.holds_up_others(other));
  EXPECT_EQ(next(), 0U);
  scheduler.remove(first);
  EXPECT_EQ(next(), second);
}

TEST_F(Scheduling, VictimsGoByClassThenByWhatTheyLoseThenBySize) {
  scheduler.set_slots(0, 6);
  const TurnId of_normal = running({"a", normal}, {1});
  const TurnId losing = running({"a", batch}, {1, true, PreemptionCost::work});
  const TurnId large = running({"a", batch}, {500});
  const TurnId small = running({"a", batch}, {50});
  running({"a", batch}, {1, true, PreemptionCost::reply});
  running({"a", interactive});
  for (const TurnId victim : {small, large, losing, of_normal}) {
    const TurnId urgent = arrive({"b", interactive});
    EXPECT_EQ(scheduler.decide(now), (Assignment{urgent, 0, victim}));
  }
  arrive({"b", interactive});
  EXPECT_EQ(next(), 0U);
}

TEST_F(Scheduling, APreemptedTurnGoesOnBeforeItsUsersNewOnes) {
  const TurnId begun = running({.user = "a", .priority = batch, .expected_tokens = 9000}, {10});
  const TurnId fresh = arrive({"a", batch});
  const TurnId urgent = arrive({"b", normal});
  EXPECT_EQ(run_all(), (std::vector{urgent, begun, fresh}));
}

TEST_F(Scheduling, UnderSteadyUrgentLoadBatchGetsAProtectedStretch) {
  const TurnId starving = arrive({"a", batch});
  arrive({"b", interactive});
  for (TurnId id = next(); id != starving; now += 1s, id = next()) {
    ASSERT_LT(now, max_starvation);
    arrive({"b", interactive});
    scheduler.remove(id);
  }
  now += 30s;  // A long prefill does not use the stretch up, and makes it longer.
  EXPECT_EQ(next(), 0U);
  scheduler.report(starving, {1}, now);
  now += max_protected_stretch - 1ms;
  EXPECT_EQ(next(), 0U);
  now += 1ms;
  EXPECT_NE(next(), 0U);
}

TEST_F(Scheduling, ATurnWhoseWorkIsAlwaysLostIsAtLastLeftToFinish) {
  scheduler.set_slots(0, 2);
  running({"c", batch}, {1, true, PreemptionCost::reply});
  const TurnId json = running({"a", batch});
  for (; now < max_starvation; now += 1s) {
    arrive({"b", interactive});
    scheduler.remove(next());
    ASSERT_EQ(next(), json);
    scheduler.report(json, {1, true, PreemptionCost::work}, now);
  }
  arrive({"b", interactive});
  scheduler.remove(next());
  ASSERT_EQ(next(), json);
  scheduler.report(json, {1, true, PreemptionCost::work}, now);
  now += 10 * max_protected_stretch;
  arrive({"b", interactive});
  EXPECT_EQ(next(), 0U);
}

TEST_F(Scheduling, BatchKeepsOffTheSlotBetweenTheRoundsOfAToolLoop) {
  const TurnId waiting = arrive({"a", batch});
  for (int round = 0; round < 30; ++round) {
    const TurnId id = arrive({"b", interactive});
    EXPECT_EQ(scheduler.decide(now), (Assignment{id, 0}));
    scheduler.expect_next_round(id, now);
    scheduler.remove(id);
    now += next_round_hold - 1ms;
    EXPECT_EQ(next(), 0U);
  }
  now += 1ms;
  EXPECT_EQ(next(), waiting);
}

TEST_F(Scheduling, ALongToolLoopLendsBatchItsPausesAndNeverWaits) {
  const TurnId book = arrive({"a", batch});
  Tokens served = 0;
  for (int round = 0; round < 200; ++round) {
    const TurnId id = arrive({"b", interactive});
    ASSERT_EQ(next(), id);
    scheduler.expect_next_round(id, now);
    scheduler.remove(id);
    now += 1500ms;
    if (next() == book) scheduler.report(book, {++served}, now);
  }
  EXPECT_GT(served, 3);
}

TEST_F(Scheduling, ABatchThatKeepsFinishingIsNotStarved) {
  for (int i = 0; i < 9; ++i) arrive({"a", batch});
  TurnId id = next();
  for (int i = 0; i < 5; ++i, id = next()) {
    scheduler.report(id, {1, true, PreemptionCost::work}, now += max_starvation);
    scheduler.remove(id);
  }
  const TurnId urgent = arrive({"b", interactive});
  EXPECT_EQ(next(), urgent);
}

TEST_F(Scheduling, AnEngineWithMoreLegsThanSlotsIsGivenNoneByPreemption) {
  scheduler.set_slots(0, 2);
  running({"a", batch});
  running({"a", batch});
  scheduler.set_slots(0, 1);
  arrive({"b", interactive});
  EXPECT_EQ(next(), 0U);
}

TEST_F(Scheduling, OnlyTheSameClassOrAHigherOneCountsAsHeldUp) {
  const TurnId id = running({"a", normal});
  arrive({"b", batch});
  EXPECT_FALSE(scheduler.holds_up_others(id));
  arrive({"b", normal});
  EXPECT_TRUE(scheduler.holds_up_others(id));
}

TEST_F(Scheduling, AUserOverTheirShareYieldsWithinFiveSecondsAndNoFurther) {
  scheduler.set_slots(0, 4);
  for (int i = 0; i < 4; ++i) running({"a"}, {1});
  for (int i = 0; i < 9; ++i) arrive({"a"});
  for (int i = 0; i < 4; ++i) arrive({"b"});
  EXPECT_EQ(next(), 0U);
  int preemptions = 0;
  for (; now < 10min; now += 50ms) {
    while (next() != 0) ++preemptions;
    if (now == 5s) EXPECT_EQ(scheduler.legs_of("b"), 2);
  }
  EXPECT_EQ(preemptions, 2);
}

TEST_F(Scheduling, InBatchAUserWhoKeepsAllOthersOutYieldsOneSlot) {
  scheduler.set_slots(0, 4);
  for (int i = 0; i < 4; ++i) running({"a", batch}, {1});
  const TurnId other = arrive({"b", batch});
  arrive({"b", batch});
  now += 5s;
  EXPECT_EQ(next(), other);
  now += 1h;
  EXPECT_EQ(next(), 0U);
}

TEST_F(Scheduling, AUserWithNoSlotGetsTheOnlyOneOnceBeforeTheirTurnTimesOut) {
  running({"a", interactive}, {1});
  const TurnId other = arrive({"b", interactive});
  now += max_wait_for_any_slot - 1s;
  EXPECT_EQ(next(), 0U);
  now += 1s;
  EXPECT_EQ(next(), other);
  now += 1h;
  EXPECT_EQ(next(), 0U);
}

TEST_F(Scheduling, TheVictimIsTheLegWhosePromptWasQuickestToRead) {
  scheduler.set_slots(0, 2);
  const TurnId cached = running({"a", batch, {}, 9000}, {1});
  const TurnId slow = running({"a", batch, {}, 100});
  scheduler.report(slow, {1}, now += 15s);
  const TurnId urgent = arrive({"b", interactive});
  EXPECT_EQ(scheduler.decide(now), (Assignment{urgent, 0, cached}));
}

// One slot to spare, whose cache keeps nothing. A book takes 15 s to read, and a person asks now
// and then.
TEST_F(Scheduling, ABookThatIsSlowToReadIsNotReadOverAndOver) {
  for (const auto& [period, slots] :
       {std::pair{5s, 1}, {10s, 1}, {16s, 1}, {20s, 1}, {40s, 1}, {10s, 2}}) {
    scheduler = Scheduler(1);
    scheduler.set_slots(0, slots);
    if (slots == 2) running({"c", batch}, {1, true, PreemptionCost::reply});
    const TurnId book = arrive({"a", batch});
    Duration reading = {};
    Duration writing = {};
    Time started = {};
    for (const Time end = now + 20min; now < end; now += 1s) {
      if (now % period == Duration()) arrive({"b", interactive});
      if (serve_all_but(book)) started = now;
      if (!scheduler.engine_of(book)) continue;
      const bool is_read = now - started >= 15s;
      (is_read ? writing : reading) += 1s;
      if (is_read) scheduler.report(book, {1}, now);
    }
    EXPECT_GT(writing, reading) << period.count();
    EXPECT_GT(writing, 4min) << period.count();
  }
}

TEST_F(Scheduling, AUsersUrgentTurnTakesThePlaceOfTheirOwnBatchUnderTheirLimit) {
  scheduler.set_slots(0, 4);
  const TurnId book = running({"a", batch, 1}, {1});
  arrive({"a", batch, 1});
  EXPECT_FALSE(scheduler.enforce_user_limits(now));
  const TurnId urgent = arrive({"a", interactive, 1});
  EXPECT_EQ(scheduler.enforce_user_limits(now), book);
  scheduler.wait(book, {{0}});
  EXPECT_EQ(next(), urgent);
  EXPECT_EQ(next(), 0U);
  scheduler.remove(urgent);
  EXPECT_EQ(next(), book);
}

TEST_F(Scheduling, UnderLeasesAUserRunsOnlyWhatThisGatewayHasLeased) {
  scheduler.set_slots(0, 4);
  scheduler.use_user_leases(true);
  const TurnId first = arrive({"a", normal, 2});
  const TurnId second = arrive({"a", normal, 2});
  EXPECT_EQ(next(), 0U);
  EXPECT_EQ(scheduler.renew_user_demands().at(0).demand.turns[normal], 2);
  scheduler.set_user_lease("a", 1);
  EXPECT_EQ(next(), first);
  EXPECT_EQ(next(), 0U);
  scheduler.use_user_leases(false);
  EXPECT_EQ(next(), second);
}

TEST_F(Scheduling, BatchThatOtherGatewaysStarveClaimsASlotForItsStretch) {
  scheduler.set_slots(0, 0, true);
  const TurnId book = arrive({"a", batch});
  const auto claims = [&] { return scheduler.demand(0, now).turns[interactive] == 1; };
  EXPECT_EQ(next(), 0U);
  EXPECT_FALSE(claims());
  now += max_starvation;
  EXPECT_TRUE(claims());
  scheduler.set_slots(0, 1);
  EXPECT_EQ(next(), book);
  scheduler.report(book, {1}, now);
  EXPECT_TRUE(claims() && scheduler.is_protected(book, now));
  now += min_protected_stretch;
  EXPECT_FALSE(claims() || scheduler.is_protected(book, now));
}

TEST(Reload, AUsersLimitHoldsOnANewEngineAndEndsWhenItIsLifted) {
  Scheduler scheduler(1);
  scheduler.set_slots(0, 1);
  const Ticket limited{.user = "a", .max_concurrent = 1};
  scheduler.wait(scheduler.add(limited, {}), {{0}});
  ASSERT_TRUE(scheduler.decide({}));
  scheduler.set_engine_count(2);
  scheduler.set_slots(1, 1);
  scheduler.wait(scheduler.add(limited, {}), {{1}});
  EXPECT_FALSE(scheduler.decide({}));
  scheduler.add({.user = "a"}, {});
  EXPECT_TRUE(scheduler.decide({}));
}

TEST(Demand, CountsOnlyWhatCouldStartAndNamesTheOldestOfTheFirstClass) {
  Scheduler scheduler(2);
  const auto add = [&](const Ticket& ticket, EngineId engine) {
    const TurnId id = scheduler.add(ticket, {});
    scheduler.wait(id, {{engine}});
    return id;
  };
  add({.user = "job", .priority = Priority::batch}, 0);
  add({.user = "elsewhere", .priority = Priority::interactive}, 1);
  const TurnId first = add({.user = "a", .max_concurrent = 2}, 0);
  for (int i = 0; i < 3; ++i) add({.user = "a", .max_concurrent = 2}, 0);
  const Demand demand = scheduler.demand(0, {});
  EXPECT_EQ(demand.turns, (ByPriority<int>{{0, 2, 1}}));
  EXPECT_EQ(demand.first, first);
}

}  // namespace
}  // namespace tazuna
