#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/chat/decision.hpp"
#include "base/chat/error.hpp"
#include "base/chat/plan.hpp"
#include "core/budget/learner.hpp"
#include "core/intent/own_words.hpp"
#include "core/intent/rules.hpp"

namespace tazuna {

// From a request to its plan, for the gateway and for `tazuna explain` alike.
class Planning {
 public:
  Planning(const Settings& settings, const Profile& profile, std::string user, Request& request);

  // For a chat, first this, and then one of the two ways to its intent.
  void read_words();
  void go_on_from(const Consent& earlier);
  // Returns whether the intent model's verdict could change the plan.
  bool read_intent();
  void take_verdict(const Intent& verdict);

  // It takes out of the request the tools that are not granted.
  Result<Plan> plan(const Learner& learner);
  Decisions decisions(const Plan& plan) const;

  const OwnWords& words() const { return words_; }
  const Consent& consent() const { return consent_; }
  const HistogramKey& key() const { return histogram_key_; }
  Tokens first_grant() const { return first_grant_; }

 private:
  const Settings& settings_;
  const Profile& profile_;
  Request& request_;
  OwnWords words_;
  std::vector<DeclaredTool> declared_;
  RuleVerdict rule_verdict_;
  Consent consent_;
  HistogramKey histogram_key_;
  Tokens first_grant_ = 0;
};

}  // namespace tazuna
