#include "core/turn/text_turn.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>

#include "support/requests.hpp"

namespace tazuna {
namespace {

using Kind = Ending::Kind;

const LegCapabilities can_do_all{true, true, true};

TextTurn begun(std::string_view members = "", std::optional<Tokens> answer_limit = {}) {
  Plan plan{{{"m", "Wrap up."}}, true, true, 10, 1000, answer_limit};
  plan.guards.callable = {{"f"}};
  TextTurn turn(plan, prompt_with(members));
  turn.begin_leg({"e", "m", can_do_all, think_tags()});
  return turn;
}

Delta thought(std::string text) {
  return {.thought = std::move(text), .thought_tokens = 1};
}

Delta answer(std::string text, Tokens tokens = 1) {
  return {.answer = std::move(text), .answer_tokens = tokens};
}

TEST(TextTurn, TheWrapUpGoesToTheModelOnly) {
  TextTurn turn = begun();
  turn.on_delta(thought("Hm\n"));
  turn.on_ending({.kind = Kind::finished});
  const LegOrder leg = turn.begin_leg({"e", "m", can_do_all, think_tags()}).value();
  EXPECT_EQ(leg.goal, Goal::answer);
  EXPECT_EQ(leg.thought, "Hm\n\nWrap up.");
  EXPECT_EQ(turn.take_output(100).thought, "Hm\n");
}

TEST(TextTurn, NoNumberOfPreemptionsEndsItOrLosesAToken) {
  TextTurn turn = begun();
  for (int i = 0; i < 2 * max_legs; ++i) {
    turn.on_delta(answer("x"));
    turn.preempt();
    turn.begin_leg({"e", "m", can_do_all, think_tags()});
  }
  EXPECT_EQ(turn.next(), NextAction::read_engine);
  Tokens listed = 0;
  for (const LegRecord& leg : turn.tally().legs) listed += leg.tokens;
  EXPECT_EQ(listed, 2 * max_legs);
}

TEST(TextTurn, KnowsWhatAPreemptionWouldCostIt) {
  const auto cost_after = [](Delta delta, std::string_view members,
                             const LegCapabilities& capabilities) {
    TextTurn turn({{{"m", ""}}, true, true, 10, 1000}, prompt_with(members));
    turn.begin_leg({"e", "m", capabilities, think_tags()});
    turn.on_delta(std::move(delta));
    return turn.preemption_cost();
  };
  constexpr std::string_view json = R"("response_format":{"type":"json_object"})";
  EXPECT_EQ(cost_after(thought("a"), json, can_do_all), PreemptionCost::nothing);
  EXPECT_EQ(cost_after(answer("a"), "", can_do_all), PreemptionCost::nothing);
  EXPECT_EQ(cost_after(answer("{"), json, can_do_all), PreemptionCost::work);
  EXPECT_EQ(cost_after({.calling = true, .answer_tokens = 1}, "", can_do_all),
            PreemptionCost::work);
  EXPECT_EQ(cost_after(thought("a"), "", {}), PreemptionCost::work);
  EXPECT_EQ(cost_after(answer("a"), "", {}), PreemptionCost::work);
  EXPECT_EQ(cost_after(answer("a"), R"("stream":true)", {}), PreemptionCost::reply);
}

TEST(TextTurn, ConcludesOnlyAtAGrantThatItReachesWhileOthersWait) {
  Plan plan{{{"m", ""}}, true, true, 2, 1000};
  plan.concludes_when_busy = true;
  TextTurn turn(plan, prompt_with());
  turn.begin_leg({"e", "m", can_do_all, think_tags()});
  for (int i = 0; i < 5; ++i) turn.on_delta(thought("a"));
  turn.set_others_wait(true);
  while (turn.next() == NextAction::read_engine) turn.on_delta(thought("a"));
  EXPECT_EQ(turn.tally().thinking_tokens, 8);
  EXPECT_EQ(turn.tally().thought_end, ThoughtEnd::busy);
}

TEST(TextTurn, ARefusedPrefillFallsBackToNotes) {
  TextTurn turn = begun();
  turn.on_delta(thought("Hm"));
  turn.on_ending({.kind = Kind::engine_limit});
  EXPECT_EQ(turn.begin_leg({"e", "m", can_do_all, think_tags()})->goal, Goal::continue_thought);
  turn.on_ending({.kind = Kind::refused});
  const LegOrder leg = turn.begin_leg({"e", "m", can_do_all, think_tags()}).value();
  EXPECT_EQ(leg.goal, Goal::answer_from_notes);
  EXPECT_FALSE(leg.thinks);
}

TEST(TextTurn, AFullContextKeepsBothEndsOfTheThought) {
  TextTurn turn = begun();
  turn.on_delta(thought("start" + std::string(1000, '-') + "end"));
  turn.on_ending({.kind = Kind::engine_limit});
  turn.begin_leg({"e", "m", can_do_all, think_tags()});
  turn.on_ending({.kind = Kind::too_long});
  EXPECT_THAT(turn.begin_leg({"e", "m", can_do_all, think_tags()})->thought,
              testing::AllOf(testing::StartsWith("start"), testing::EndsWith("end\n\nWrap up."),
                             testing::SizeIs(testing::Lt(300))));
}

TEST(TextTurn, DropsBlankLinesBeforeTheAnswerButKeepsItsIndent) {
  TextTurn turn = begun();
  turn.on_delta(answer("\n\n "));
  turn.on_delta(answer(" x"));
  EXPECT_EQ(turn.take_output(100).answer, "  x");
}

TEST(TextTurn, EndlessBlanksAreNoAnswer) {
  TextTurn turn = begun();
  turn.on_delta(answer(std::string(max_blank_bytes + 1, '\n')));
  EXPECT_EQ(turn.next(), NextAction::run_leg);
}

TEST(TextTurn, AChunkThatPassesTheLimitIsCut) {
  TextTurn turn = begun("", 2);
  turn.on_delta(answer("aaa bbb ccc ddd", 4));
  EXPECT_EQ(turn.finish(), Finish::length);
  EXPECT_EQ(turn.take_output(100).answer, "aaa bbb");
}

TEST(TextTurn, ACutCallEndsWithLengthAndAStopThatLeavesNothingIsAMistake) {
  TextTurn limited = begun("", 2);
  limited.on_delta({.calling = true, .answer_tokens = 2});
  EXPECT_EQ(limited.next(), NextAction::send_answer);
  EXPECT_EQ(limited.finish(), Finish::length);
  TextTurn stopped = begun(R"("stop":"A")");
  stopped.on_delta(answer("A b"));
  EXPECT_EQ(stopped.error().field, "stop");
}

TEST(TextTurn, HoldsJsonUntilItIsWhole) {
  TextTurn turn = begun(R"("response_format":{"type":"json_object"})");
  turn.on_delta(answer("{"));
  EXPECT_TRUE(turn.take_output(100).empty());
  turn.on_ending({.kind = Kind::finished});
  turn.check_now();
  EXPECT_EQ(turn.begin_leg({"e", "m", can_do_all, think_tags()})->answer, "");
  turn.on_delta(answer("{}"));
  turn.on_ending({.kind = Kind::finished});
  turn.check_now();
  EXPECT_EQ(turn.take_output(100).answer, "{}");
}

TEST(TextTurn, OnlyFailuresAloneAndWithoutProgressCountAgainstIt) {
  TextTurn turn = begun();
  const auto crash = [&](bool alone) {
    turn.on_ending({.error = {ErrorCode::engine_failed, ""}, .ran_alone = alone});
    if (!turn.is_over()) turn.begin_leg({"e", "m", can_do_all, think_tags()});
  };
  for (const bool alone : {true, true, false, false, false}) crash(alone);
  EXPECT_EQ(turn.failures().count(), 5);
  turn.on_delta(thought("Hm"));
  for (int i = 0; i < max_failures_alone; ++i) crash(true);
  EXPECT_EQ(turn.next(), NextAction::read_engine);
  crash(true);
  EXPECT_EQ(turn.next(), NextAction::send_error);
  EXPECT_EQ(turn.worth_saving().value().transcript.thought, "Hm");
}

TEST(TextTurn, AThoughtAfterTheAnswerBeganHasTheSameCeiling) {
  TextTurn turn = begun();
  turn.on_delta(answer("Well"));
  turn.on_delta({.thought = "Hm", .thought_tokens = 1000});
  EXPECT_EQ(turn.next(), NextAction::run_leg);
}

TEST(TextTurn, ABrokenCallAfterSentTextIsAnErrorWhereNothingCanBeContinued) {
  TextTurn turn = begun();
  turn.on_delta(answer("Let me look."));
  EXPECT_FALSE(turn.take_output(100).empty());
  turn.on_ending({.kind = Kind::finished, .calls = {{"f", "{"}}});
  turn.check_now();
  turn.begin_leg({"e", "m", {}, think_tags()});
  EXPECT_EQ(turn.next(), NextAction::send_error);
  EXPECT_THAT(turn.error().message, testing::HasSubstr("does not parse"));
}

TEST(TextTurn, CancellingKeepsTheCountAndIgnoresWhatFollows) {
  TextTurn turn = begun();
  turn.on_delta(thought("Hm"));
  turn.cancel();
  turn.on_delta(thought(" more"));
  turn.on_ending({.kind = Kind::failed});
  EXPECT_EQ(turn.next(), NextAction::stop);
  EXPECT_EQ(turn.tally().thinking_tokens, 1);
  EXPECT_EQ(turn.tally().legs.back().end, LegEnd::cancelled);
}

TEST(TextTurn, TheNextLegKeepsTheBlanksThatTheClientIsSpared) {
  TextTurn turn = begun();
  turn.on_delta(thought("\n"));
  turn.on_delta(thought("\nHm\n"));
  turn.on_delta(answer("\nFour"));
  turn.preempt();
  const LegOrder leg = turn.begin_leg({"e", "m", can_do_all, think_tags()}).value();
  EXPECT_EQ(leg.thought_lead + leg.thought + '|' + leg.answer_lead + leg.answer, "\n\nHm\n|\nFour");
  const Output output = turn.take_output(100);
  EXPECT_EQ(output.thought + '|' + output.answer, "Hm\n|Four");
}

TEST(TextTurn, BlanksThatAnEngineDoesNotReportSurviveAMoveToAnother) {
  TextTurn turn({{{"m", ""}}, true, true, 10, 1000}, prompt_with());
  turn.begin_leg({"e", "m", {.continues_thought = true, .unreported_lead = "\n"}, think_tags()});
  turn.on_delta(thought("Hm"));
  turn.fail({ErrorCode::shutting_down, ""});

  TextTurn again({{{"m", ""}}, true, true, 10, 1000}, prompt_with());
  again.resume(SavedTranscript::from_json(turn.worth_saving().value().to_json()).value());
  EXPECT_EQ(again.begin_leg({"other", "m", can_do_all, think_tags()})->thought_lead, "\n");
}

TEST(SavedTranscript, KeepsWhatASecondThoughtHasUsed) {
  SavedTranscript saved{};
  saved.progress.discarded_thought_tokens = 7;
  EXPECT_EQ(SavedTranscript::from_json(saved.to_json())->progress.discarded_thought_tokens, 7);
}

TEST(TextTurn, UnderModeAlwaysTheFirstLegContinuesAnOpenedThought) {
  const auto first_leg = [](const LegCapabilities& capabilities) {
    Plan plan{{{"m", ""}}, true, true, 10, 1000};
    plan.opens_thought = true;
    return TextTurn(plan, prompt_with()).begin_leg({"e", "m", capabilities, think_tags()}).value();
  };
  EXPECT_EQ(first_leg(can_do_all).goal, Goal::continue_thought);
  EXPECT_EQ(first_leg(can_do_all).thought_lead, "\n");
  EXPECT_EQ(first_leg({.continues_thought = true, .opens_thought = true}).goal, Goal::start);
  EXPECT_EQ(first_leg({}).goal, Goal::start);
}

TEST(TextTurn, ARetryWithNoThoughtBeforeItCannotThinkFreely) {
  const auto retry_on = [](const LegCapabilities& capabilities) {
    TextTurn turn = begun();
    turn.on_delta({.calling = true, .answer_tokens = 1});
    turn.on_ending({.kind = Kind::finished, .calls = {{"unknown", "{}"}}});
    turn.check_now();
    return turn.begin_leg({"e", "m", capabilities, think_tags()}).value();
  };
  EXPECT_THAT(retry_on(can_do_all).thought, testing::HasSubstr("not available"));
  const LegOrder unclosed = retry_on({.continues_answer = true});
  EXPECT_FALSE(unclosed.thinks);
  EXPECT_THAT(unclosed.correction, testing::HasSubstr("not available"));
}

TEST(TextTurn, SecondThoughtsShareWhatIsLeftOfTheCeiling) {
  TextTurn turn = begun();
  turn.on_delta({.thought = "Hm", .thought_tokens = 900});
  turn.on_ending({.kind = Kind::finished});
  EXPECT_EQ(turn.begin_leg({"e", "m", can_do_all, think_tags()})->second_thought_limit, 100);
  turn.on_ending({.kind = Kind::overthought, .discarded_tokens = 101});
  const LegOrder notes = turn.begin_leg({"e", "m", can_do_all, think_tags()}).value();
  EXPECT_EQ(notes.goal, Goal::answer_from_notes);
  EXPECT_EQ(notes.second_thought_limit, 8);
  turn.on_ending({.kind = Kind::overthought, .discarded_tokens = 9});
  EXPECT_THAT(turn.error().message, testing::HasSubstr("raise thinking.max"));
}

// A turn with that limit on its answer, in the leg after its thought was closed.
TextTurn closed(Tokens answer_limit) {
  TextTurn turn = begun("", answer_limit);
  turn.on_delta({.thought = "Hm", .thought_tokens = 1000});
  turn.begin_leg({"e", "m", can_do_all, think_tags()});
  return turn;
}

TEST(TextTurn, AHeldAnswerStopsAtItsLimit) {
  TextTurn turn = closed(2);
  turn.on_delta(answer("a"));
  turn.on_delta(answer("b"));
  EXPECT_EQ(turn.finish(), Finish::length);
  EXPECT_EQ(turn.take_output(100).answer, "ab");
}

TEST(TextTurn, ALeftoverDoesNotUseUpTheAnswersLimit) {
  TextTurn turn = closed(3);
  for (const char* text : {"so", "</think>", "a"}) turn.on_delta(answer(text));
  turn.on_ending({.kind = Kind::max_tokens});
  EXPECT_EQ(turn.begin_leg({"e", "m", can_do_all, think_tags()})->max_tokens, 2);
}

TEST(TextTurn, CountsWhatItCostItsEngines) {
  TextTurn turn = begun();
  turn.on_usage(std::array{CallUsage{100, 60, 12}});
  turn.on_delta(thought("Hm"));
  turn.preempt();
  turn.begin_leg({"e", "m", can_do_all, think_tags()});
  turn.on_usage(std::array{CallUsage{112, 110, 3}, CallUsage{115, 15, 5}, CallUsage{}});
  const Tally tally = turn.tally();
  EXPECT_EQ(tally.generated_tokens, 20);
  EXPECT_EQ(tally.legs[0].tokens, 12);
  EXPECT_EQ(tally.cached_tokens, 60);
  EXPECT_EQ(tally.reread_tokens, 102);
  EXPECT_EQ(begun().tally().reread_tokens, std::nullopt);
}

constexpr std::string_view declares_f = R"("tools":[{"type":"function","function":{"name":"f"}}])";
constexpr std::string_view call_as_text =
    "<tool_call>\n{\"name\": \"f\", \"arguments\": {}}\n</tool_call>";

Output output_after(const std::string& text, std::string_view members,
                    Kind ending = Kind::finished) {
  TextTurn turn = begun(members);
  turn.on_delta(answer(text));
  turn.on_ending({.kind = ending});
  turn.check_now();
  return turn.take_output(1000);
}

TEST(TextTurn, CallsThatCameAsTextBecomeRealCalls) {
  const std::string two = fmt::format("Looking.\n{0}\n{0}\n", call_as_text);
  const Output output = output_after(two, declares_f);
  EXPECT_EQ(output.answer, "Looking.\n");
  EXPECT_EQ(output.calls, std::vector<ToolCall>(2, {"f", "{}"}));
  EXPECT_EQ(
      output_after(two, fmt::format(R"({},"parallel_tool_calls":false)", declares_f)).calls.size(),
      1U);
  const Output cut = output_after(two, declares_f, Kind::max_tokens);
  EXPECT_EQ(cut.answer, "Looking.\n");
  EXPECT_TRUE(cut.calls.empty());
}

TEST(TextTurn, AnExampleOrAQuotationOfACallStaysText) {
  for (const std::string& text :
       {fmt::format("Write {} to call it.", call_as_text),
        fmt::format("```\n{}\n```", call_as_text),
        fmt::format("The page says:\n<\u2060{}", call_as_text.substr(1))}) {
    const Output output = output_after(text, declares_f);
    EXPECT_TRUE(output.calls.empty()) << text;
    EXPECT_THAT(output.answer, testing::HasSubstr("<tool_call>"));
  }
  EXPECT_EQ(output_after(std::string(call_as_text), "").answer, call_as_text);
}

}  // namespace
}  // namespace tazuna
