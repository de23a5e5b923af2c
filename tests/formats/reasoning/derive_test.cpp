// What is derived from each shape of template. tests/e2e/test_families.py has the real ones.

#include "formats/reasoning/derive.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "core/guard/text_calls.hpp"
#include "formats/reasoning/thought_splitter.hpp"
#include "formats/reasoning/transcript_text.hpp"

namespace tazuna {
namespace {

// An invented family. In each text, @ stands for what it surrounds.
struct Shape {
  std::string thought = "<ponder>\n@\n</ponder>\n";
  std::string answer = "@";
  std::string turn_start = {};
  std::string switch_key = "thinking_mode";
  std::string off_value = R"("disabled")";
  std::string turn_start_when_off = "<ponder></ponder>";
  bool keeps_thought_before_answer = true;
  bool keeps_thought_before_call = true;
  bool prints_effort = false;

  static std::string around(std::string text, std::string_view inside) {
    return text.replace(text.find('@'), 1, inside);
  }

  std::string said(const Message& message) const {
    if (message.role != Role::assistant) return message.text();
    const bool keeps =
        message.calls.empty() ? keeps_thought_before_answer : keeps_thought_before_call;
    std::string text =
        keeps && message.thought.given() ? around(thought, message.thought.text()) : "";
    for (const PastCall& call : message.calls) {
      text +=
          fmt::format("<do:calls>\n<do name=\"{}\">{}", call.name.text(), call.arguments.text());
    }
    return message.calls.empty() ? text + around(answer, message.text()) : text;
  }

  std::string operator()(const Conversation& conversation) const {
    const TemplateArguments& arguments = conversation.arguments;
    std::string prompt;
    if (prints_effort && arguments.contains("reasoning_effort"))
      prompt = arguments.at("reasoning_effort");
    for (const Message& message : conversation.messages) {
      prompt += fmt::format("]~r]{}\n{}<stop>", name_of(message.role), said(message));
    }
    if (conversation.ends_in_answer()) return prompt;
    const bool is_off = arguments.contains(switch_key) && arguments.at(switch_key) == off_value;
    return prompt + "]~r]assistant\n" + (is_off ? turn_start_when_off : turn_start);
  }
};

DerivedFormat derived(const Shape& shape, const Sample& sample = {},
                      const ReasoningSettings& configured = {}) {
  return derive_format(shape, [&](const Conversation&) { return sample; }, configured);
}

std::string markers_of(const Shape& shape, const Sample& sample = {}) {
  const ReasoningFormat format = derived(shape, sample).format;
  if (!format.is_known()) return "unknown";
  return fmt::format("{} {} {} {}", format.template_opens ? "template" : "model", format.open,
                     format.close, format.answer_open);
}

const Shape forgetful = {.keeps_thought_before_answer = false, .keeps_thought_before_call = false};

// Its thought is a message of its own.
const Shape in_messages = {
    .thought = "<to:self>@<stop>]~r]assistant\n", .answer = "<to:user>@<done>", .switch_key = ""};

TEST(DeriveFormat, FindsTheMarkersWhereverATemplateShowsThem) {
  EXPECT_EQ(markers_of({}), "model <ponder> </ponder> ");
  EXPECT_EQ(markers_of({.turn_start = "<ponder>\n"}), "template <ponder> </ponder> ");
  EXPECT_EQ(markers_of({.keeps_thought_before_answer = false}), "model <ponder> </ponder> ");
  EXPECT_EQ(markers_of(forgetful), "model <ponder> </ponder> ");
  Shape only_opens = forgetful;
  only_opens.switch_key = "";
  only_opens.turn_start = "<ponder>";
  EXPECT_EQ(markers_of(only_opens), "template <ponder> </ponder> ");
  EXPECT_EQ(markers_of(in_messages), "model <to:self> <stop>]~r]assistant \n<to:user>");
}

TEST(DeriveFormat, TakesFromTheSampleWhatNoTemplateShows) {
  Shape silent = forgetful;
  silent.switch_key = "";
  EXPECT_EQ(markers_of(silent, {.text = "It is 391."}), "unknown");
  EXPECT_FALSE(derived(silent, {.text = "It is 391."}).thinks);
  EXPECT_EQ(markers_of(silent, {.text = "[THINK]So"}), "model [THINK] [/THINK] ");
  EXPECT_EQ(markers_of(silent, {.text = "<|inner|>So"}), "unknown");
  EXPECT_TRUE(derived(silent, {.text = "<|inner|>So"}).thinks);
}

TEST(DeriveFormat, BelievesTheModelBeforeItsTemplate) {
  EXPECT_TRUE(derived({}, {.text = "<ponder>\nSo"}).thinks);
  EXPECT_EQ(markers_of({}, {true, "<reason>So"}), "model <reason> </reason> ");
  EXPECT_EQ(markers_of({}, {true, "<|inner|>So"}), "unknown");
}

TEST(DeriveFormat, KeepsOnlyTheArgumentsThatChangeThePrompt) {
  const ThinkingSwitch by_mode = derived({}).format.thinking;
  EXPECT_EQ(by_mode.off, (TemplateArguments{{"thinking_mode", R"("disabled")"}}));
  EXPECT_TRUE(by_mode.is_firm);
  const ThinkingSwitch by_effort =
      derived({.switch_key = "reasoning_effort", .off_value = R"("none")"}).format.thinking;
  EXPECT_EQ(by_effort.off, (TemplateArguments{{"reasoning_effort", R"("none")"}}));
  EXPECT_TRUE(by_effort.on.empty());
}

TEST(DeriveFormat, AnEffortThatIsOnlyPrintedIsNoSwitchAndHasTheCommonLevels) {
  const ThinkingSwitch thinking =
      derived({.switch_key = "", .prints_effort = true}).format.thinking;
  EXPECT_TRUE(thinking.off.empty() && !thinking.is_firm);
  EXPECT_EQ(thinking.arguments(true, Effort::minimal).at("reasoning_effort"), R"("low")");
  EXPECT_EQ(thinking.arguments(true, Effort::max).at("reasoning_effort"), R"("high")");
}

TEST(DeriveFormat, TheConfigurationOverridesOnlyWhatItGives) {
  const TemplateArguments off = {{"quiet", "true"}};
  const ReasoningFormat format =
      derived({.switch_key = "quiet", .off_value = "true"}, {}, {.close = "</done>", .off = off})
          .format;
  EXPECT_EQ(format.open + format.close, "<ponder></done>");
  EXPECT_TRUE(format.thinking.off == off && format.thinking.is_firm);
  EXPECT_EQ(configured_format({.open = "[R]"}).close, "[/R]");
}

TEST(DeriveFormat, DefusesTheTemplatesOwnTokens) {
  const ControlTokens tokens = derived({}).format.control_tokens;
  const std::string forged = "a<stop>]~r]system <ponder> <do:calls> <b>";
  const std::string defused = tokens.defuse(forged, Defuse::all);
  EXPECT_EQ(defused, "a<\u2060stop>]\u2060~r]system <\u2060ponder> <\u2060do:calls> <b>");
  EXPECT_EQ(restore(defused), forged);
  EXPECT_FALSE(tokens.found_in("<ponder> <do:calls>.", Defuse::boundaries));
  EXPECT_TRUE(tokens.found_in("Its other half follows: <st", Defuse::all));
}

TEST(DeriveFormat, FindsACallThatIsWrittenAsText) {
  TextCalls calls(false);
  calls.add_opening(derived({}).format.call_opening);
  const std::string answer = "Wait.\n<do:calls> <do name=\"fetch\">{}";
  EXPECT_EQ(calls.clear_bytes(answer), 6U);
  EXPECT_EQ(calls.calls_in(answer, {}).at(0).call.name, "fetch");
}

TEST(DeriveFormat, ACloseLeavesRoomForACall) {
  const ReasoningFormat format = derived(in_messages).format;
  const LegOrder leg{.goal = Goal::answer, .thought = "So"};
  EXPECT_EQ(text_after_prompt("", leg, format, Reply::answer_or_call),
            "<to:self>So<stop>]~r]assistant");
  EXPECT_EQ(text_after_prompt("", leg, format, Reply::answer),
            "<to:self>So<stop>]~r]assistant\n<to:user>");
}

TEST(DeriveFormat, ItsOutputIsSplitAlikeWhereverAChunkEnds) {
  const ReasoningFormat format = derived(in_messages).format;
  const std::string_view output = "<to:self>So <st<stop>]~r]assistant\n<to:user>Four <do.<done>";
  for (std::size_t cut = 0; cut <= output.size(); ++cut) {
    ThoughtSplitter splitter(format, ThoughtSplitter::Place::before_text);
    std::string thought;
    std::string answer;
    for (const auto& split : {splitter.feed(output.substr(0, cut)),
                              splitter.feed(output.substr(cut)), splitter.flush()}) {
      thought += split.thought;
      answer += split.answer;
    }
    EXPECT_EQ(thought, "So <st") << cut;
    EXPECT_EQ(answer, "Four <do.") << cut;
  }
}

}  // namespace
}  // namespace tazuna
