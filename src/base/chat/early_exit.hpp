#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/chat/units.hpp"
#include "base/util/enum_names.hpp"

// The values of ending a thought early. docs/early-exit.md has the method.

namespace tazuna {

enum class EarlyExitMode : std::uint8_t { off, audit, on };
inline constexpr EnumNames<EarlyExitMode, 3> early_exit_mode_names = {{"off", "audit", "on"}};

inline constexpr Tokens max_trial_tokens = 20;

// What the model said when it was asked for its answer so far.
struct Trial {
  std::string box = {};    // its answer, with the braces. Empty, if it gave no short one
  double probability = 0;  // of all of the box
  bool closes = false;     // it then closed the thought itself
  Tokens tokens = 0;       // that the engine generated
};

// When a trial shows that the answer has settled.
struct StopRule {
  double min_probability;
  bool needs_close;

  bool is_met_by(const Trial& trial) const {
    return !trial.box.empty() && trial.probability >= min_probability &&
           (trial.closes || !needs_close);
  }
};

// The loosest of each half comes first. Counts are stored by place, so the order stays.
inline constexpr auto stop_rules = std::to_array<StopRule>({
    {0.9, true},
    {0.95, true},
    {0.98, true},
    {0.99, true},
    {0.995, true},
    {0.999, true},
    // For a model that never closes in a trial.
    {0.9, false},
    {0.95, false},
    {0.98, false},
    {0.99, false},
    {0.995, false},
    {0.999, false},
});
// Audits report on this one until they have shown another to be safe.
inline constexpr std::size_t usual_stop_rule = 3;

// What calibration decided for one turn.
struct EarlyExitPlan {
  std::size_t rule = usual_stop_rule;
  bool cuts = false;           // else the turn is an audit
  Tokens usual_remainder = 0;  // the thought and answer that followed this rule's stops in audits
  std::string cue = {};
};

// Where a rule would have stopped an audited thought.
struct AuditedStop {
  Tokens spared_tokens = 0;
  bool changed = false;  // the whole thought came to another answer
};

// What one turn's trials found. The ledger keeps it for the turn's own rule.
struct EarlyExitOutcome {
  std::size_t rule = usual_stop_rule;
  bool is_audit = true;
  int trials = 0;
  Tokens trial_tokens = 0;
  Tokens cost = 0;  // those, or the thought that the trials' time would have given, if that is more
  Tokens answer_tokens = 0;

  // Of a thought that was cut.
  std::optional<Tokens> settled_at = {};
  Tokens spared_tokens = 0;  // an estimate, so it can be negative
  bool kept_answer = false;  // the reply has the trial's answer

  // Of an audit that could compare its answers, by rule.
  std::optional<std::array<std::optional<AuditedStop>, stop_rules.size()>> stops = {};

  std::optional<AuditedStop> audited_stop() const { return stops ? stops->at(rule) : std::nullopt; }
};

// As the ledger has it. It holds no text of the model's.
std::string to_json(const EarlyExitOutcome& outcome);

}  // namespace tazuna
