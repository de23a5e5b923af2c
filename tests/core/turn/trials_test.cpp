// A turn with trials, against a reciting model.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "core/turn/text_turn.hpp"
#include "support/property.hpp"
#include "support/requests.hpp"

namespace tazuna {
namespace {

const LegPlace able_place{"e", "m", {true, true, true}, think_tags()};

// One token, which starts with the phase's sign. Every fiftieth ends a paragraph.
std::string token_at(char phase, Tokens place) {
  return fmt::format("{}{}{}", phase, place, place % 50 == 49 ? "\n\n" : "");
}

std::string tokens_until(char phase, Tokens end) {
  std::string text;
  for (Tokens i = 0; i < end; ++i) text += token_at(phase, i);
  return text;
}

struct TriedRecital {
  TriedRecital(bool cuts, Tokens its_thought_tokens, Tokens its_answer_tokens = 5)
      : thought_tokens(its_thought_tokens),
        answer_tokens(its_answer_tokens),
        turn({.models = {{"m", "Wrap up."}},
              .thinks = true,
              .shows_thought = true,
              .first_grant = 2000,
              .ceiling = 2000,
              .early_exit = EarlyExitPlan{.cuts = cuts, .cue = "Cue"}},
             prompt_with()) {}

  Output run(const std::function<std::optional<Trial>()>& next_trial) {
    while (!turn.is_over()) {
      recite(last_leg = turn.begin_leg(able_place).value());
      if (turn.next() == NextAction::run_trial) {
        trial_thoughts.push_back(turn.order_trial().thought);
        turn.on_trial(next_trial(), {});
      }
      turn.check_now();
    }
    return turn.take_output(SIZE_MAX);
  }

  void recite(const LegOrder& leg) {
    std::vector<Delta> script;
    for (Tokens i = std::ranges::count(leg.thought, '#');
         leg.goal != Goal::answer && i < thought_tokens; ++i) {
      script.push_back({.thought = token_at('#', i), .thought_tokens = 1});
    }
    for (Tokens i = std::ranges::count(leg.answer, '@'); i < answer_tokens; ++i) {
      script.push_back({.answer = token_at('@', i), .answer_tokens = 1});
    }
    const bool is_cut = leg.max_tokens && *leg.max_tokens < std::ssize(script);
    if (is_cut) script.resize(static_cast<std::size_t>(*leg.max_tokens));
    for (Delta& delta : script) turn.on_delta(std::move(delta));
    turn.on_ending({.kind = is_cut ? Ending::Kind::max_tokens : Ending::Kind::finished});
  }

  Tokens thought_tokens;
  Tokens answer_tokens;
  TextTurn turn;
  LegOrder last_leg;
  std::vector<std::string> trial_thoughts;
};

TEST(Trials, ASettledThoughtIsClosedWithItsAnswerForTheModelOnly) {
  TriedRecital recital(true, 1000);
  const Output seen = recital.run([] { return Trial{"{7}", 1, true, 4}; });
  EXPECT_EQ(recital.trial_thoughts, std::vector{tokens_until('#', 250) + "Cue"});
  EXPECT_EQ(recital.last_leg.thought, tokens_until('#', 250) + "Cue{7}\n\nWrap up.");
  EXPECT_EQ(seen.thought, tokens_until('#', 256));
  EXPECT_EQ(seen.answer, tokens_until('@', 5));

  const Tally tally = recital.turn.tally();
  EXPECT_EQ(tally.thought_end, ThoughtEnd::settled);
  EXPECT_EQ(tally.legs.at(1).end, LegEnd::trial);
  EXPECT_EQ(tally.served_tokens() - tally.prompt_tokens, 256 + 5);
}

TEST(Trials, ASavedTranscriptKeepsTheConclusion) {
  TriedRecital first(true, 1000);
  first.recite(first.turn.begin_leg(able_place).value());
  first.turn.order_trial();
  first.turn.on_trial(Trial{"{7}", 1, true, 4}, {});
  first.turn.cancel();
  TriedRecital second(true, 1000);
  second.turn.resume(SavedTranscript::from_json(first.turn.worth_saving()->to_json()).value());
  EXPECT_THAT(second.turn.begin_leg(able_place)->thought, testing::EndsWith("Cue{7}\n\nWrap up."));
}

TEST(Trials, APreemptionDuringOneIsThatOfItsTurn) {
  TriedRecital recital(true, 1000);
  recital.recite(recital.turn.begin_leg(able_place).value());
  recital.turn.order_trial();
  recital.turn.preempt();
  EXPECT_EQ(recital.turn.on_trial(std::nullopt, {}), NextAction::run_leg);
  EXPECT_TRUE(recital.turn.was_preempted());
}

TEST(Trials, AThoughtThatReachesItsCeilingIsAuditedToo) {
  TriedRecital recital(false, 3000);
  recital.run([] { return Trial{"{7}", 1, true, 4}; });
  EXPECT_EQ(recital.turn.tally().thought_end, ThoughtEnd::ceiling);
  EXPECT_EQ(recital.turn.tally().early_exit->audited_stop()->spared_tokens, 2000 - 256);
}

TEST(Trials, NoneIsDueOnAnEngineThatCannotContinue) {
  TriedRecital recital(true, 1000);
  EXPECT_EQ(recital.turn.begin_leg({"e", "m", {}, think_tags()})->max_tokens, std::nullopt);
}

RC_GTEST_PROP(Trials, NeverChangeTheReplyOfATurnThatTheyDoNotStop, ()) {
  const bool cuts = one_in(2);
  TriedRecital recital(cuts, pick(0, 700), pick(1, 300));
  const Output seen = recital.run([&]() -> std::optional<Trial> {
    if (one_in(5)) return std::nullopt;
    const bool is_sure = one_in(2);
    return Trial{one_in(5) ? "" : "{7}", is_sure ? 1 : 0.5, !(cuts && is_sure), 4};
  });
  RC_ASSERT(recital.turn.next() == NextAction::send_answer);
  RC_ASSERT(recital.turn.finish() == Finish::stop);
  RC_ASSERT(seen.thought == tokens_until('#', recital.thought_tokens));
  RC_ASSERT(seen.answer == tokens_until('@', recital.answer_tokens));
  RC_ASSERT(recital.turn.tally().extensions == 0);
}

}  // namespace
}  // namespace tazuna
