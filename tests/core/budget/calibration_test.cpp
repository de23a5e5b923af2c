#include "core/budget/calibration.hpp"

#include <gmock/gmock.h>

namespace tazuna {
namespace {

const AuditKey anns{"m", "reasoning", "ann"};
const AuditKey bobs{"m", "reasoning", "bob"};

// Each rule from `first_rule` on stopped it, and those before `first_safe` on another answer.
EarlyExitOutcome audit_of(std::size_t first_safe, std::size_t first_rule = 0) {
  EarlyExitOutcome outcome{
      .rule = first_rule + usual_stop_rule, .trials = 1, .cost = 10, .answer_tokens = 30};
  auto& stops = outcome.stops.emplace();
  for (std::size_t i = first_rule; i < stops.size(); ++i) stops[i] = {500, i < first_safe};
  return outcome;
}

void add_turns(Calibration& calibration, int count, const TriedTurn& turn) {
  for (int i = 0; i < count; ++i) calibration.add(turn);
}

std::optional<double> cuts_at(const Calibration& calibration, const AuditKey& key,
                              double draw = 0.9) {
  const auto plan = calibration.choose(key, EarlyExitMode::on, draw).plan;
  return plan && plan->cuts ? std::optional(stop_rules.at(plan->rule).min_probability)
                            : std::nullopt;
}

TEST(Calibration, CutsAtTheLoosestThresholdThatEnoughAuditsShowSafe) {
  Calibration calibration;
  add_turns(calibration, 38, {anns, audit_of(2)});
  EXPECT_EQ(cuts_at(calibration, anns), std::nullopt);
  calibration.add({anns, audit_of(2)});
  EXPECT_EQ(cuts_at(calibration, bobs), 0.98);
  EXPECT_EQ(calibration.choose(bobs, EarlyExitMode::on, 0.9).plan->usual_remainder, 530);
  EXPECT_FALSE(calibration.choose(anns, EarlyExitMode::audit, 0.9).plan->cuts);
  EXPECT_EQ(cuts_at(calibration, {"other weights", "reasoning", "ann"}), std::nullopt);
  EXPECT_EQ(cuts_at(calibration, {"m", "lookup", "ann"}), std::nullopt);
}

TEST(Calibration, GoesOnAuditingAShareAndStopsCuttingWhenAnswersChange) {
  Calibration calibration;
  add_turns(calibration, 100, {anns, audit_of(0)});
  EXPECT_EQ(cuts_at(calibration, anns, 0.19), std::nullopt);
  add_turns(calibration, 300, {anns, audit_of(0)});
  EXPECT_EQ(cuts_at(calibration, anns, 0.19), 0.9);
  EXPECT_EQ(cuts_at(calibration, anns, 0.04), std::nullopt);
  add_turns(calibration, 10, {anns, audit_of(stop_rules.size())});
  EXPECT_EQ(cuts_at(calibration, bobs), std::nullopt);
}

TEST(Calibration, AUsersOwnAuditsOnlyTighten) {
  Calibration calibration;
  add_turns(calibration, 900, {anns, audit_of(0)});
  add_turns(calibration, 3, {bobs, audit_of(4)});
  EXPECT_EQ(cuts_at(calibration, anns), 0.9);
  EXPECT_EQ(cuts_at(calibration, bobs), 0.995);
  calibration.forget("bob");
  EXPECT_EQ(cuts_at(calibration, bobs), 0.9);
}

TEST(Calibration, DropsTheCloseForAModelThatNeverCloses) {
  Calibration calibration;
  add_turns(calibration, 50, {anns, audit_of(0, stop_rules.size() / 2)});
  const auto plan = calibration.choose(anns, EarlyExitMode::on, 0.9).plan.value();
  EXPECT_TRUE(plan.cuts);
  EXPECT_FALSE(stop_rules.at(plan.rule).needs_close);
}

TEST(Calibration, BacksOffWhileTrialsCostMoreThanTheySave) {
  Calibration calibration;
  add_turns(calibration, 49, {anns, {.is_audit = false, .trials = 3, .cost = 60}});
  EXPECT_TRUE(calibration.choose(anns, EarlyExitMode::on, 0.5).plan);
  calibration.add({anns, {.is_audit = false, .trials = 3, .cost = 60}});
  EXPECT_FALSE(calibration.choose(anns, EarlyExitMode::on, 0.5).plan);
  EXPECT_TRUE(calibration.choose(anns, EarlyExitMode::on, 0.04).plan);
  add_turns(calibration, 6, {anns, audit_of(0)});
  EXPECT_TRUE(calibration.choose(anns, EarlyExitMode::on, 0.5).plan);
}

TEST(Calibration, BacksOffWhereNoThresholdIsNearSafe) {
  Calibration calibration;
  add_turns(calibration, 400, {anns, audit_of(stop_rules.size())});
  EXPECT_THAT(calibration.choose(anns, EarlyExitMode::on, 0.5).reason,
              testing::StartsWith("audits have shown no threshold"));
}

TEST(Calibration, CountsReadBackWhole) {
  AuditCounts counts;
  for (std::size_t i = 0; i < 5; ++i) counts.add(audit_of(i));
  const AuditCounts read = AuditCounts::from_json(counts.to_json());
  EXPECT_EQ(read.to_json(), counts.to_json());
  EXPECT_EQ(read.rules[1].changes, counts.rules[1].changes);
}

}  // namespace
}  // namespace tazuna
