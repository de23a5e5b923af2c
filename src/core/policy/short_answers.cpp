#include "core/policy/short_answers.hpp"

#include <algorithm>
#include <optional>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

// A longer one is a document to work on, and may hide further questions.
constexpr std::size_t max_question_bytes = 4000;

bool asks_several_things(const std::string& question) {
  static const Pattern two_questions(R"((?s)\?.*\pL.*\?)");
  static const Pattern numbered_parts(
      R"((?s)(?:^|\s)(?:\(?2\)|\(?ii\)|q2\b|(?:part|question) (?:2|b)\b)|\n2\. |問2|[^!-~][(]2[)]|第[二2]问)");
  static const Pattern lettered_parts(
      R"(\(?\bb\) (?:wh\w+|how|find|show|give|calculate|compute|determine)\b)");
  static const Pattern several_answers(
      R"(\b(?:list|enumerate|name (?:all|some|two|three|\d+)|(?:find|give|identify) (?:all|every))"
      R"(|respectively|for each of|each of (?:these|the following)|and (?:also )?(?:what|why|how)|(?:find|what are) the \w+ and (?:the|its)))"
      R"(\b|それぞれ(?:何|いく|求)|すべて(?:求|挙)|列挙|挙げ|分[别別](?:是|有|[为為])|各(?:是|有)多少|列[出举舉]|求所有)");
  return two_questions.found_in(question) || numbered_parts.found_in(question) ||
         lettered_parts.found_in(question) || several_answers.found_in(question);
}

bool asks_for_prose(const std::string& question) {
  static const Pattern prose(
      R"(\b(?:prove|proof|show that|derive|justify|explain|describe|discuss|compare|why|essay)"
      R"(|analy[sz]e|review|critique|assess|classify|categori[sz]e|extract)\b)"
      "|証明|示せ|説明|なぜ|理由|論じ|比較|分析|分類|抽出|[证證]明|解[释釋]|[为為]什[么麼]|分[类類]"
      "|提取");
  static const Pattern writing(
      R"((?m)(?:^|\. |you )(?:please )?(?:write|compose|draft|create|implement|generate) (?:me )?(?:an?|some) )"
      "|を(?:書いて|作って|作成して)|[写寫]一[个個段篇首]");
  return prose.found_in(question) || writing.found_in(question);
}

// Each leg starts the engine's random numbers and its count of repeats anew.
bool depends_on_one_leg(const Prompt& prompt, const ModelSettings& model) {
  const auto value_of = [&](std::string_view name) -> std::optional<double> {
    for (const auto* fields : {&prompt.sampling, &model.defaults_when_thinking}) {
      const auto field = std::ranges::find(*fields, name, &Json::key);
      if (field != fields->end()) return field->number();
    }
    return std::nullopt;
  };
  return (value_of("seed") >= 0 && value_of("temperature") != 0) ||
         value_of("presence_penalty").value_or(0) != 0 ||
         value_of("frequency_penalty").value_or(0) != 0;
}

}  // namespace

std::string_view why_no_early_exit(const Prompt& prompt, const ModelSettings& model, TaskType task,
                                   std::string_view prose) {
  if (!prompt.tools.empty() || prompt.is_tool_round()) return "the request has tools";
  if (prompt.has_output_format()) return "the answer has a format";
  if (prompt.has_media()) return "the request has images or sound";
  if (task != TaskType::reasoning && task != TaskType::analysis && task != TaskType::lookup) {
    return "its task type has no short answer";
  }
  if (prose.size() > max_question_bytes) return "the message is too long for one question";
  const std::string question = lowercase(prose);
  if (asks_for_prose(question)) return "it asks for a proof, an explanation or a text";
  if (asks_several_things(question)) return "it asks for several answers";
  return depends_on_one_leg(prompt, model) ? "a pause would disturb its seed or penalties" : "";
}

}  // namespace tazuna
