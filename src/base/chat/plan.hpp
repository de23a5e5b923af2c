#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/chat/early_exit.hpp"
#include "base/chat/effort.hpp"
#include "base/chat/guards.hpp"
#include "base/chat/ledger.hpp"
#include "base/chat/priority.hpp"
#include "base/chat/units.hpp"

namespace tazuna {

struct ModelChoice {
  std::string name;
  std::string wrap_up;
};

struct FirstGrant {
  Tokens tokens = 0;
  std::string reason;
  Tokens typical = 0;  // what half of such thoughts fit
};

// What policy decided for a turn.
struct Plan {
  std::vector<ModelChoice> models;  // the one asked for, then its fallbacks
  bool thinks = false;
  bool shows_thought = false;
  Tokens first_grant = 0;
  Tokens ceiling = 0;
  std::optional<Tokens> answer_limit = {};
  bool breaks_loops = false;
  bool concludes_when_busy = false;
  bool is_autocomplete = false;  // it goes first in its class, or fails
  Priority priority = Priority::normal;
  Tokens expected_tokens = 0;        // of output, for the queue
  std::string thinking_reason = {};  // why it thinks this much, for the ledger
  std::vector<std::string> dropped_fields = {};
  Guards guards = {};
  bool opens_thought = false;  // the gateway does, so that the model cannot skip it
  CeilingReason ceiling_reason = CeilingReason::profile;
  std::optional<Effort> effort = {};  // else the model's own default
  std::optional<EarlyExitPlan> early_exit = {};
  std::string web_offer = {};  // the line that is to end a whole answer
};

}  // namespace tazuna
