#pragma once

#include <string>
#include <vector>

#include "base/chat/decision.hpp"
#include "base/chat/error.hpp"
#include "base/chat/plan.hpp"
#include "core/budget/learner.hpp"
#include "core/intent/own_words.hpp"
#include "core/intent/rules.hpp"

namespace tazuna {

// What a chat's words and switches ask for. On other routes it stays empty.
struct IntentReading {
  OwnWords words = {};
  std::vector<DeclaredTool> declared = {};
  RuleVerdict by_rules = {};
  Consent consent = {};

  // Reads the words, tools and switches. Then call go_on_from() or apply_rules().
  static IntentReading of(const Settings& settings, const Prompt& prompt);
  // In a tool loop, the first round's consent holds.
  void go_on_from(const Consent& earlier);
  // Returns whether the intent model's verdict could change the plan.
  bool apply_rules(const Settings& settings, const Profile& profile, const Prompt& prompt);
  void take_verdict(const Intent& verdict);
};

struct Planned {
  Prompt prompt;  // without the withheld tools
  Plan plan;
  HistogramKey histogram;    // where the learner looked
  Tokens learned_grant = 0;  // what it found there, before the client's wishes
  Decisions decisions = {};
};

// The two steps of planning, for the gateway and for `tazuna explain` alike. The first reads all of
// the prompt. The second needs the learner, and adds the first grant and the decisions.
Result<Planned> plan_turn(const Settings& settings, const Profile& profile, const std::string& user,
                          Prompt prompt, const IntentReading& reading);
void complete_plan(Planned& planned, const Profile& profile, const Intent& intent,
                   const Learner& learner);

}  // namespace tazuna
