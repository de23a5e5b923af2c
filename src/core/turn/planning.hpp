#pragma once

#include <string>
#include <vector>

#include "base/chat/decision.hpp"
#include "base/chat/error.hpp"
#include "base/chat/plan.hpp"
#include "core/budget/calibration.hpp"
#include "core/budget/learner.hpp"
#include "core/intent/own_words.hpp"
#include "core/intent/rules.hpp"
#include "core/policy/language.hpp"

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
  void take_verdict(const Settings& settings, const Intent& verdict);
  // Whether the request has web tools that only the user's words could open.
  bool may_open_web(const Profile& profile) const;
  // The words were a yes, and the answer before them ended in the gateway's offer.
  void accept_offer();
};

struct Planned {
  Prompt prompt;  // without the withheld tools
  Plan plan;
  HistogramKey histogram;    // where the learner looked
  Tokens learned_grant = 0;  // what it found there, before the client's wishes
  Decisions decisions = {};
  std::string_view why_no_early_exit = {};  // under a profile that has it
  Language language = Language::other;      // found only where it is needed
  AuditKey audits = {};                     // where its trials count
};

// The two steps of planning, for the gateway and for `tazuna explain` alike. The first reads all of
// the prompt. The second needs the learner, and adds the first grant and the decisions.
Result<Planned> plan_turn(const Settings& settings, const Profile& profile, const std::string& user,
                          Prompt prompt, const IntentReading& reading);
void complete_plan(Planned& planned, const Profile& profile, const Intent& intent,
                   const Learner& learner);

// The last step, for a turn that is about to run: whether it has trials, and may be cut. `weights`
// tells apart the models that have had one name.
void plan_early_exit(Planned& planned, const Profile& profile, TaskType task,
                     std::string_view weights, const Calibration& calibration, double draw);
bool may_exit_early(const Planned& planned, const Profile& profile);

}  // namespace tazuna
