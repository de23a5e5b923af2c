// What a trial makes of an engine's reply.

#include "formats/engine/trial_script.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "base/wire/json_writer.hpp"
#include "support/requests.hpp"
#include "support/scripts.hpp"

namespace tazuna {
namespace {

std::string thought_token(std::string_view text, double probability) {
  return fmt::format(R"(data: {{"choices":[{{"delta":{{"reasoning_content":{0}}},)"
                     R"("logprobs":{{"content":[{{"token":{0},"logprob":{1}}}]}}}}]}}{2})",
                     json_string(text), std::log(probability), "\n\n");
}

Trial trial_of(const std::string& stream) {
  const Prompt prompt = prompt_with();
  const EngineSettings engine{.name = "gpu", .url = {}};
  const ProbedCapabilities can{.thinks = true, .labels_thought = true, .continues_thought = true};
  TrialScript script({.prompt = prompt,
                      .engine = engine,
                      .upstream = "m",
                      .probed = can,
                      .context_size = 100,
                      .priority = Priority::batch,
                      .cache_salt = "",
                      .kind = EngineKind::llama_cpp},
                     {.goal = Goal::continue_thought, .thinks = true, .thought = "\\boxed"});
  play(script, [&](const SentCall&) { return HttpReply{200, stream + finish_event("length")}; });
  return script.trial();
}

TEST(TrialScript, TheProbabilityIsThatOfTheBoxAlone) {
  const Trial trial =
      trial_of(thought_token("{", 1) + thought_token("7", 0.8) + thought_token("}\n", 0.5) +
               thought_token(".", 0.1) + delta_event("content", "Seven"));
  EXPECT_EQ(trial.box, "{7}");
  EXPECT_NEAR(trial.probability, 0.4, 1e-9);
  EXPECT_TRUE(trial.closes);
}

TEST(TrialScript, AModelThatThinksOnAfterTheBoxHasNotClosed) {
  const Trial trial =
      trial_of(thought_token("{7}", 1) + thought_token(" Wait", 1) + delta_event("content", "Six"));
  EXPECT_EQ(trial.box, "{7}");
  EXPECT_FALSE(trial.closes);
}

TEST(TrialScript, AnyDoubtLeavesTheBoxEmpty) {
  const std::string without_logprobs = delta_event("reasoning_content", "{7}");
  for (const std::string& box : {without_logprobs, thought_token("{7", 1), thought_token("{}", 1),
                                 thought_token("{7, 8}", 1), thought_token(" is 7", 1)}) {
    EXPECT_EQ(trial_of(box + delta_event("content", "Seven")).box, "") << box;
  }
}

}  // namespace
}  // namespace tazuna
