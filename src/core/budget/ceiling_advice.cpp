#include "core/budget/ceiling_advice.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "base/wire/json_writer.hpp"

namespace tazuna {
namespace {

constexpr EnumNames<CeilingReason, 3> advice_names = {{"raise_max", "raise_context", "ask_client"}};

Tokens mean_length(const ThoughtCount& count) {
  return count.tokens / count.thoughts;
}

std::vector<ThoughtCount> under_present_settings(std::span<const ThoughtCount> counts,
                                                 const Settings& settings, std::string_view user) {
  ByName<std::pair<std::string, Tokens>> latest_context;
  for (const ThoughtCount& it : counts) {
    auto& latest = latest_context[it.model];
    if (it.context_size > 0) latest = std::max(latest, {it.last_id, it.context_size});
  }
  std::vector<ThoughtCount> present(counts.begin(), counts.end());
  std::erase_if(present, [&](const ThoughtCount& it) {
    const Profile* profile = settings.find_profile(user, it.profile);
    return profile == nullptr || profile->thinking.max != it.max ||
           (it.context_size > 0 && it.context_size != latest_context[it.model].second);
  });
  return present;
}

CeilingFinding sum_up(std::vector<ThoughtCount> cuts, std::int64_t of_thoughts) {
  std::ranges::sort(cuts, {}, mean_length);
  CeilingFinding finding{.cut = cuts.front(), .of_thoughts = of_thoughts};
  finding.cut.thoughts = 0;
  for (const ThoughtCount& it : cuts) finding.cut.thoughts += it.thoughts;
  std::int64_t shorter = 0;
  for (const ThoughtCount& it : cuts) {
    if (2 * shorter < finding.cut.thoughts) finding.usual_tokens = mean_length(it);
    shorter += it.thoughts;
  }
  return finding;
}

}  // namespace

std::optional<Tokens> CeilingFinding::suggested_max() const {
  const bool helps = is_worth_a_change() && cut.cut_by == CeilingReason::profile;
  return helps ? std::optional(2 * cut.max) : std::nullopt;
}

std::vector<CeilingFinding> find_ceilings(std::span<const ThoughtCount> counts,
                                          const Settings& settings, std::string_view user) {
  using Setting = std::pair<std::string, std::string>;
  std::map<Setting, std::int64_t> thoughts;
  std::map<std::pair<Setting, CeilingReason>, std::vector<ThoughtCount>> cuts;
  for (const ThoughtCount& it : under_present_settings(counts, settings, user)) {
    thoughts[{it.profile, it.model}] += it.thoughts;
    if (it.cut_by) cuts[{{it.profile, it.model}, *it.cut_by}].push_back(it);
  }
  std::vector<CeilingFinding> findings;
  findings.reserve(cuts.size());
  for (const auto& [key, its] : cuts) findings.push_back(sum_up(its, thoughts[key.first]));
  std::ranges::sort(findings, std::greater(), [](const CeilingFinding& it) {
    return std::tie(it.cut.thoughts, it.cut.profile, it.cut.model, it.cut.cut_by);
  });
  return findings;
}

std::string to_json(const std::vector<CeilingFinding>& findings) {
  JsonArray array;
  for (const CeilingFinding& it : findings) {
    const ThoughtCount& cut = it.cut;
    array.raw(
        JsonObject()
            .text("profile", cut.profile)
            .text("model", cut.model)
            .text("reason", ceiling_reason_names.of(*cut.cut_by))
            .number("tokens", it.usual_tokens)
            .number("at_ceiling", cut.thoughts)
            .number("thoughts", it.of_thoughts)
            .number("max", cut.max)
            .number_or_null("context",
                            cut.context_size > 0 ? std::optional(cut.context_size) : std::nullopt)
            .text_or_null("advice", it.is_worth_a_change() ? advice_names.of(*cut.cut_by) : "")
            .number_or_null("suggested_max", it.suggested_max())
            .close());
  }
  return array.close();
}

}  // namespace tazuna
