// A turn against a reciting model, on an engine that cuts, stops, fails and is taken away at
// random.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/turn/text_turn.hpp"
#include "support/property.hpp"
#include "support/requests.hpp"

namespace tazuna {
namespace {

using Kind = Ending::Kind;

// Every word is one token and three bytes, and names its place.
std::string words(char phase, Tokens from, Tokens to) {
  std::string text;
  for (Tokens i = from; i < to; ++i) text += fmt::format("{}{:02}", phase, i);
  return text;
}

Tokens words_in(std::string_view text, char phase) {
  return std::ranges::count(text, phase);
}

class Simulation {
 public:
  Simulation()
      : turn_(random_plan(), prompt_with(json_ ? R"("response_format":{"type":"json_object"})"
                                               : R"("stream":true)")) {}

  void run(bool with_failures) {
    while (!turn_.is_over()) {
      const auto leg = turn_.begin_leg({"e", "m", capabilities_, think_tags()});
      if (!leg) break;
      recite(*leg, with_failures);
      if (turn_.next() == NextAction::check_answer) {
        AnswerCheck check = turn_.begin_check();
        check.run();
        if (one_in(2)) read();
        turn_.on_checked(std::move(check));
      }
      RC_ASSERT(turn_.next() != NextAction::read_engine);
    }
    while (read()) {
    }
  }

  const TextTurn& turn() const { return turn_; }
  const Output& seen() const { return seen_; }
  bool calls_tool() const { return tool_; }
  std::string whole_thought() const { return words('#', 0, thought_words_); }
  std::string whole_answer() const {
    return json_ ? '"' + words('@', 0, answer_words_) + '"' : words('@', 0, answer_words_);
  }
  bool can_continue() const { return capabilities_.continues_thought; }

 private:
  static Plan random_plan() {
    const int first_grant = pick(1, 20);
    return {.models = {{"m", "Wrap up."}},
            .thinks = true,
            .shows_thought = !one_in(4),
            .first_grant = first_grant,
            .ceiling = first_grant + pick(0, 40),
            .answer_limit = one_in(4) ? std::optional<Tokens>(pick(1, 12)) : std::nullopt,
            .guards = {.callable = {{"f"}}}};
  }

  // The model goes on from whatever the leg's prompt holds, so a wrong prompt shows in the output.
  void recite(const LegOrder& leg, bool with_failures) {
    std::vector<Delta> script;
    if (leg.goal == Goal::start || leg.goal == Goal::continue_thought) {
      for (Tokens i = words_in(leg.thought, '#'); i < thought_words_; ++i) {
        script.push_back({.thought = words('#', i, i + 1), .thought_tokens = 1});
      }
    }
    const Tokens from = leg.goal == Goal::answer ? words_in(leg.answer, '@') : 0;
    if (from == 0) script.push_back({.answer = "\n\n", .markup_tokens = 1});
    for (Tokens i = from; i < answer_words_; ++i) {
      const auto quote = [&](Tokens at) { return json_ && i == at ? "\"" : ""; };
      script.push_back({.answer = quote(0) + words('@', i, i + 1) + quote(answer_words_ - 1),
                        .answer_tokens = 1});
    }
    if (tool_) script.insert(script.end(), 2, {.calling = true, .answer_tokens = 1});

    for (Delta& delta : script) {
      if (one_in(6)) {
        interrupt(with_failures);
        return;
      }
      turn_.on_delta(std::move(delta));
      if (one_in(3)) read();
      if (turn_.next() != NextAction::read_engine) return;
    }
    Ending ending{.kind = Kind::finished};
    if (tool_) ending.calls = {{"f", with_failures && one_in(3) ? "{" : "{}"}};
    turn_.on_ending(std::move(ending));
  }

  void interrupt(bool with_failures) {
    if (one_in(2) && turn_.preemption_cost() != PreemptionCost::reply) {
      turn_.preempt();
      return;
    }
    constexpr std::array kinds = {Kind::engine_limit, Kind::finished, Kind::failed,
                                  Kind::too_long,     Kind::refused,  Kind::filtered};
    turn_.on_ending({.kind = kinds.at(with_failures ? static_cast<std::size_t>(pick(0, 5)) : 0),
                     .error = {ErrorCode::engine_failed, "scripted"}});
  }

  bool read() {
    const Output output = turn_.take_output(static_cast<std::size_t>(pick(4, 40)));
    RC_ASSERT(output.thought.empty() || seen_.answer.empty());
    seen_.thought += output.thought;
    seen_.answer += output.answer;
    seen_.calls.insert(seen_.calls.end(), output.calls.begin(), output.calls.end());
    return !output.empty();
  }

  bool tool_ = one_in(4);
  bool json_ = !tool_ && one_in(4);
  Tokens thought_words_ = pick(0, 40);
  Tokens answer_words_ = pick(tool_ ? 0 : 1, 10);
  LegCapabilities capabilities_ = one_in(4) ? LegCapabilities() : LegCapabilities{true, true, true};
  TextTurn turn_;
  Output seen_;
};

RC_GTEST_PROP(TurnPromise, EndsInAnAnswerACallOrAnError, ()) {
  Simulation simulation;
  simulation.run(true);
  const TextTurn& turn = simulation.turn();
  const Output& seen = simulation.seen();
  if (turn.next() == NextAction::send_answer) {
    RC_ASSERT(!seen.answer.empty() || !seen.calls.empty());
    RC_ASSERT(seen.calls.empty() == (turn.finish() != Finish::tool_calls));
  } else {
    RC_ASSERT(!turn.error().message.empty());
    RC_ASSERT(seen.calls.empty());
  }
  for (const ToolCall& call : seen.calls) RC_ASSERT(call.arguments == "{}");
}

RC_GTEST_PROP(TurnPromise, NeverRepeatsOrMovesText, ()) {
  Simulation simulation;
  simulation.run(true);
  RC_ASSERT(simulation.whole_thought().starts_with(simulation.seen().thought));
  RC_ASSERT(simulation.whole_answer().starts_with(simulation.seen().answer));
}

RC_GTEST_PROP(TurnPromise, LosesNothingToCuts, ()) {
  Simulation simulation;
  simulation.run(false);
  const TextTurn& turn = simulation.turn();
  const Plan& plan = turn.plan();
  RC_PRE(simulation.can_continue() && !plan.answer_limit);
  // Only cuts that keep falling before any progress can fail it.
  if (turn.next() == NextAction::send_error) RC_ASSERT(turn.error().code == ErrorCode::no_answer);
  RC_PRE(turn.next() == NextAction::send_answer);

  const std::string thought =
      simulation.whole_thought().substr(0, 3 * static_cast<std::size_t>(plan.ceiling));
  RC_ASSERT(simulation.seen().thought == (plan.shows_thought ? thought : ""));
  RC_ASSERT(turn.tally().thinking_tokens == words_in(thought, '#'));
  RC_ASSERT(simulation.seen().answer == simulation.whole_answer());
  RC_ASSERT(simulation.seen().calls.size() == (simulation.calls_tool() ? 1U : 0U));
}

RC_GTEST_PROP(TurnPromise, GivesNoMoreThanItsPlan, ()) {
  Simulation simulation;
  simulation.run(true);
  const Plan& plan = simulation.turn().plan();
  RC_ASSERT(simulation.turn().tally().thinking_tokens <= plan.ceiling);
  RC_ASSERT(words_in(simulation.seen().answer, '@') <= plan.answer_limit.value_or(100));
  RC_ASSERT(plan.shows_thought || simulation.seen().thought.empty());
}

}  // namespace
}  // namespace tazuna
