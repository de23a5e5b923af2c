#include "core/policy/planner.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/property.hpp"
#include "support/requests.hpp"

namespace tazuna {
namespace {

Plan plan_for(const Profile& profile, std::string_view members) {
  Settings settings;
  settings.models["m"] = {"m", {}, "m"};
  const Prompt prompt = prompt_with(members);
  Plan plan = make_plan(settings, profile, prompt, {TaskType::code});
  if (plan.thinks)
    plan_thinking(profile.thinking, prompt.thinking, {profile.thinking.budget, ""}, plan);
  return plan;
}

// Promise 3.
RC_GTEST_PROP(Planner, AClientCanAskForLessButNeverForMore, ()) {
  Profile profile;
  profile.thinking = {static_cast<ThinkingMode>(pick(0, 3)), one_in(2), pick(1, 50), pick(50, 100)};
  if (one_in(2)) profile.limits.answer_tokens = pick(1, 100);
  const int budget = pick(0, 200);
  const int max_tokens = pick(1, 200);
  const bool wants = !one_in(4);
  const std::array efforts = {"high", "low", "none"};
  const Plan plan = plan_for(
      profile,
      fmt::format(R"("thinking_token_budget":{},"max_tokens":{},"reasoning_effort":"{}",)"
                  R"("chat_template_kwargs":{{"enable_thinking":{}}},"include_reasoning":true)",
                  budget, max_tokens, efforts.at(static_cast<std::size_t>(pick(0, 2))), wants));

  RC_ASSERT(!plan.thinks || (wants && profile.thinking.mode != ThinkingMode::off));
  RC_ASSERT(!plan.shows_thought || (profile.thinking.show && plan.thinks));
  RC_ASSERT(plan.ceiling <= std::min<Tokens>(profile.thinking.max, budget));
  RC_ASSERT(plan.first_grant == std::min(profile.thinking.budget, plan.ceiling));
  RC_ASSERT(*plan.answer_limit ==
            std::min<Tokens>(max_tokens, profile.limits.answer_tokens.value_or(200)));
}

TEST(Planner, EachWishLowersTheCeilingAsDocumented) {
  EXPECT_EQ(plan_for({}, R"("reasoning_effort":"high")").ceiling, 32000);
  EXPECT_EQ(plan_for({}, R"("reasoning_effort":"low")").ceiling, 8000);
  EXPECT_EQ(plan_for({}, R"("thinking_token_budget":50)").ceiling, 50);
  EXPECT_FALSE(plan_for({}, R"("reasoning_effort":"none")").thinks);
  EXPECT_FALSE(plan_for({}, R"("thinking_token_budget":0)").thinks);
}

}  // namespace
}  // namespace tazuna
