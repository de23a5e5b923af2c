#include "base/chat/early_exit.hpp"

#include <fmt/core.h>

#include "base/wire/json_writer.hpp"

namespace tazuna {

std::string to_json(const EarlyExitOutcome& outcome) {
  JsonObject json;
  json.boolean("audit", outcome.is_audit)
      .raw("threshold", fmt::format("{}", stop_rules.at(outcome.rule).min_probability))
      .number("trials", outcome.trials)
      .number("trial_tokens", outcome.trial_tokens)
      .number("net_tokens", outcome.spared_tokens - outcome.trial_tokens);
  if (outcome.settled_at) {
    json.number("settled_at", *outcome.settled_at).boolean("kept_answer", outcome.kept_answer);
  }
  if (const auto stop = outcome.audited_stop()) {
    json.number("would_save", stop->spared_tokens).boolean("changed", stop->changed);
  }
  return json.close();
}

}  // namespace tazuna
