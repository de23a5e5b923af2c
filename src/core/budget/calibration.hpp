#pragma once

#include <array>
#include <compare>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/chat/early_exit.hpp"

namespace tazuna {

// Of the thoughts that a rule stops, the most that may come to another answer.
inline constexpr double max_changed_share = 0.025;

// Whose audits are counted together. With no user, they are everyone's.
struct AuditKey {
  std::string model;  // its upstream name, and a digest of its weights
  std::string kind;   // the task type and the language
  std::string user = {};

  auto operator<=>(const AuditKey&) const = default;
};

// What audits have shown. Older ones count for less, so none of these is a whole number.
struct AuditCounts {
  struct OfRule {
    double stops = 0;
    double changes = 0;
    double remainder_tokens = 0;  // of thought and answer, after the stops
  };

  void add(const EarlyExitOutcome& outcome);
  std::string to_json() const;
  static AuditCounts from_json(std::string text);

  double audits = 0;
  std::array<OfRule, stop_rules.size()> rules = {};
  double tried_turns = 0;  // that had a trial, audits or not
  double net_tokens = 0;   // what the latest of those saved or would have, less their cost
};

struct TriedTurn {
  AuditKey key;
  EarlyExitOutcome outcome;
};

// Decides from audits where a thought may be cut, and how often to audit.
class Calibration {
 public:
  struct Choice {
    std::optional<EarlyExitPlan> plan;  // none, if the turn is to have no trials
    std::string reason;
  };
  // `draw` is the turn's random number, from 0 up to 1.
  Choice choose(const AuditKey& key, EarlyExitMode mode, double draw) const;
  // Counts it for its user, and for everyone.
  void add(const TriedTurn& turn);

  void restore(AuditKey key, const AuditCounts& counts) { counts_[std::move(key)] = counts; }
  // Everyone's counts stay: they name no user.
  void forget(std::string_view user);
  const std::map<AuditKey, AuditCounts>& all() const { return counts_; }

 private:
  const AuditCounts& find(const AuditKey& key) const;

  std::map<AuditKey, AuditCounts> counts_;  // bounded by users, models and kinds
};

}  // namespace tazuna
