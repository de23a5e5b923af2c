#include "core/turn/document_turn.hpp"

#include <gtest/gtest.h>

#include "support/requests.hpp"

namespace tazuna {
namespace {

TEST(DocumentTurn, RunsAFailedLegAgainAndGivesTheDocumentOnce) {
  DocumentTurn turn({.models = {{"m", ""}}}, prompt_with());
  turn.begin_leg({"a", "m"});
  EXPECT_EQ(turn.on_ending(Ending::failure({ErrorCode::engine_failed, "broke"})),
            NextAction::run_leg);
  turn.begin_leg({"b", "m"});
  EXPECT_EQ(turn.on_ending({.kind = Ending::Kind::finished, .document = "{}"}),
            NextAction::send_answer);
  EXPECT_EQ(turn.take_output(1).document, "{}");
  EXPECT_TRUE(turn.take_output(1).empty());
  EXPECT_EQ(turn.tally().legs.size(), 2U);
}

TEST(DocumentTurn, AnInputThatIsTooLongIsTheClientsError) {
  DocumentTurn turn({.models = {{"m", ""}}}, prompt_with());
  turn.begin_leg({"a", "m"});
  EXPECT_EQ(
      turn.on_ending({.kind = Ending::Kind::too_long, .error = invalid_field("input", "long")}),
      NextAction::send_error);
  EXPECT_EQ(turn.tally().legs[0].end, LegEnd::context_full);
}

}  // namespace

}  // namespace tazuna
