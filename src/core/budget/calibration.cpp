#include "core/budget/calibration.hpp"

#include <fmt/core.h>

#include <cmath>
#include <ranges>
#include <utility>

#include "base/wire/json_writer.hpp"

#include "base/util/account.hpp"

namespace tazuna {
namespace {

constexpr double remembered_audits = 1000;
constexpr double remembered_turns = 100;
constexpr double min_turns_to_judge_cost = 50;
constexpr double well_known_audits = 300;
constexpr double early_audit_share = 0.2;
constexpr double lasting_audit_share = 0.05;
constexpr double backed_off_trial_share = 0.05;
// A user starts with this many good stops, so that one change does not end their early exits.
constexpr double assumed_good_stops = 50;
constexpr std::size_t thresholds = stop_rules.size() / 2;

// By the rule of succession, so that a few stops prove nothing.
double changed_share(const AuditCounts::OfRule& rule) {
  return (rule.changes + 1) / (rule.stops + 2);
}

// The place of the loosest rule: one that needs a close, unless the model hardly ever closes.
std::size_t first_rule(const AuditCounts& counts) {
  constexpr double min_stops = 20;
  constexpr double min_closing_share = 0.1;
  const double stops = counts.rules[thresholds].stops;
  const bool never_closes = stops >= min_stops && counts.rules[0].stops < min_closing_share * stops;
  return never_closes ? thresholds : 0;
}

// A user's own counts can only rule out what everyone's allow.
std::optional<std::size_t> loosest_safe_rule(const AuditCounts& all, const AuditCounts& own) {
  for (const std::size_t i : std::views::iota(first_rule(all)) | std::views::take(thresholds)) {
    const double own_share = own.rules[i].changes / (own.rules[i].stops + assumed_good_stops);
    if (changed_share(all.rules[i]) <= max_changed_share && own_share <= 2 * max_changed_share) {
      return i;
    }
  }
  return std::nullopt;
}

// Empty, if trials are worth their cost.
std::string_view why_backs_off(const AuditCounts& all) {
  if (all.tried_turns >= min_turns_to_judge_cost && all.net_tokens < 0) {
    return "trials have cost more than they saved";
  }
  const auto& strictest = all.rules[first_rule(all) + thresholds - 1];
  const bool is_far_from_safe = all.audits >= well_known_audits && !loosest_safe_rule(all, {}) &&
                                changed_share(strictest) > 2 * max_changed_share;
  return is_far_from_safe ? "audits have shown no threshold to be safe" : "";
}

}  // namespace

void AuditCounts::add(const EarlyExitOutcome& outcome) {
  if (outcome.is_audit && !outcome.stops) return;  // What it would have saved is unknown.
  const Tokens saved =
      outcome.spared_tokens + outcome.audited_stop().value_or(AuditedStop()).spared_tokens;
  tried_turns += 1;
  net_tokens += static_cast<double>(saved - outcome.cost) - (net_tokens / remembered_turns);
  if (!outcome.stops) return;

  constexpr double kept = 1 - (1 / remembered_audits);
  audits = (audits * kept) + 1;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    OfRule& rule = rules[i];
    rule = {rule.stops * kept, rule.changes * kept, rule.remainder_tokens * kept};
    if (const auto& stop = outcome.stops->at(i)) {
      rule.stops += 1;
      rule.changes += stop->changed ? 1 : 0;
      rule.remainder_tokens += static_cast<double>(stop->spared_tokens + outcome.answer_tokens);
    }
  }
}

std::string AuditCounts::to_json() const {
  JsonArray of_rules;
  for (const auto& [stops, changes, remainder] : rules) {
    of_rules.raw(fmt::format(R"({{"stops":{},"changes":{},"remainder_tokens":{}}})", stops, changes,
                             remainder));
  }
  return fmt::format(R"({{"audits":{},"rules":{},"tried_turns":{},"net_tokens":{}}})", audits,
                     of_rules.close(), tried_turns, net_tokens);
}

AuditCounts AuditCounts::from_json(std::string text) {
  const auto number = [](const Json& value) { return value.number().value_or(0); };
  const Json json = Json::parse_or_absent(std::move(text));
  AuditCounts counts{.audits = number(json["audits"]),
                     .tried_turns = number(json["tried_turns"]),
                     .net_tokens = number(json["net_tokens"])};
  std::vector<Json> of_rules = json["rules"].children();
  of_rules.resize(stop_rules.size());
  for (std::size_t i = 0; i < of_rules.size(); ++i) {
    const Json& rule = of_rules[i];
    counts.rules[i] = {number(rule["stops"]), number(rule["changes"]),
                       number(rule["remainder_tokens"])};
  }
  return counts;
}

Calibration::Choice Calibration::choose(const AuditKey& key, EarlyExitMode mode,
                                        double draw) const {
  const AuditCounts& all = find({key.model, key.kind});
  const auto safe_rule = loosest_safe_rule(all, find(key));
  EarlyExitPlan plan{.rule = safe_rule.value_or(first_rule(all) + usual_stop_rule)};

  if (const std::string_view reason = why_backs_off(all); !reason.empty()) {
    return {draw < backed_off_trial_share ? std::optional(plan) : std::nullopt,
            fmt::format("{}, so one turn in 20 is audited", reason)};
  }
  if (mode == EarlyExitMode::audit) return {plan, "the profile only audits"};
  if (!safe_rule) {
    return {plan,
            fmt::format("{:.0f} audits have not yet shown a threshold to be safe", all.audits)};
  }
  if (draw < (all.audits < well_known_audits ? early_audit_share : lasting_audit_share)) {
    return {plan, "a share of turns is always audited"};
  }
  const auto& [stops, changes, remainder] = all.rules[plan.rule];
  plan.cuts = true;
  plan.usual_remainder = std::llround(remainder / stops);
  return {plan,
          fmt::format("in audits, {:.0f} of {:.0f} such stops changed the answer", changes, stops)};
}

void Calibration::add(const TriedTurn& turn) {
  counts_[{turn.key.model, turn.key.kind}].add(turn.outcome);
  if (!turn.key.user.empty()) counts_[turn.key].add(turn.outcome);
}

void Calibration::forget(std::string_view user) {
  std::erase_if(counts_, [&](const auto& it) { return belongs_to(it.first.user, user); });
}

const AuditCounts& Calibration::find(const AuditKey& key) const {
  static const AuditCounts none;
  const auto found = counts_.find(key);
  return found == counts_.end() ? none : found->second;
}

}  // namespace tazuna
