#include "formats/reasoning/thinking_switch.hpp"

#include <algorithm>
#include <iterator>

#include "base/util/text.hpp"

namespace tazuna {

TemplateArguments ThinkingSwitch::arguments(bool thinks, std::optional<Effort> effort) const {
  if (!thinks) return off;
  if (!effort || efforts.empty()) return on;
  const auto higher = efforts.upper_bound(*effort);
  TemplateArguments all = (higher == efforts.begin() ? higher : std::prev(higher))->second;
  all.insert(on.begin(), on.end());
  return all;
}

ThinkingSwitch usual_switch() {
  return {.on = {{"enable_thinking", "true"}, {"thinking", "true"}},
          .off = {{"enable_thinking", "false"}, {"thinking", "false"}}};
}

bool is_thinking_argument(std::string_view key) {
  return contains(known_effort_keys, key) ||
         std::ranges::count(known_switches, key, &KnownSwitch::key) > 0;
}

ThinkingWish wish_in(const Json& template_arguments) {
  ThinkingWish wish;
  for (const KnownSwitch& known : known_switches) {
    const std::string_view value = template_arguments[known.key].raw();
    wish.declined = wish.declined || value == known.off;
    wish.wanted = wish.wanted || value == known.on;
  }
  for (const std::string_view key : known_effort_keys) {
    const std::string_view level = template_arguments[key].text();
    wish.declined = wish.declined || level == "none" || level == "no_think";
    if (!wish.effort) wish.effort = effort_names.find(level);
  }
  if (const auto budget = template_arguments[budget_key].integer(); budget > 0) {
    wish.ceiling = budget;
  }
  wish.wanted = wish.wanted || wish.effort || wish.ceiling;
  return wish;
}

}  // namespace tazuna
