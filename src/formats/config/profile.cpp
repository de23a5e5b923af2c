#include "formats/config/profile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "formats/config/filters.hpp"

namespace tazuna {
namespace {

constexpr std::int64_t max_request_count = 1'000'000;
constexpr Tokens max_token_quota = 1000 * max_token_count;

std::expected<ThinkingMode, std::string> parse_mode(const std::string& text) {
  if (lowercase(text) == "auto") return ThinkingMode::automatic;
  if (lowercase(text) == "always") return ThinkingMode::always;
  if (const auto on = parse_flag(text)) return *on ? ThinkingMode::on : ThinkingMode::off;
  return std::unexpected(fmt::format("unknown mode {}; {}", in_quotes(text),
                                     suggest(text, {"off", "on", "auto", "always"})));
}

std::expected<EarlyExitMode, std::string> parse_early_exit(const std::string& text) {
  if (lowercase(text) == "audit") return EarlyExitMode::audit;
  if (const auto on = parse_flag(text)) return *on ? EarlyExitMode::on : EarlyExitMode::off;
  return std::unexpected(fmt::format("unknown mode {}; {}", in_quotes(text),
                                     suggest(text, names_of(early_exit_mode_names))));
}

ThinkingSettings read_thinking(const Entry& entry) {
  entry.expect_keys(
      {"mode", "show", "budget", "max", "min", "learn", "when_busy", "break_loops", "early_exit"});
  ThinkingSettings thinking;
  thinking.mode = entry["mode"].parsed(parse_mode).value_or(thinking.mode);
  thinking.show = entry["show"].flag().value_or(thinking.show);
  const auto budget = entry["budget"].count(max_token_count);
  const auto max = entry["max"].count(max_token_count);
  thinking.budget = budget.value_or(std::min(default_budget, max.value_or(default_budget)));
  thinking.max = max.value_or(default_ceiling_in_budgets * thinking.budget);
  if (thinking.max < thinking.budget && entry["budget"].overrides(entry["max"])) {
    entry["budget"].refuse(fmt::format("{} is above {}, which is {}; give a higher max here too",
                                       thinking.budget, entry["max"].path(), thinking.max));
  } else if (thinking.max < thinking.budget) {
    entry["max"].refuse(fmt::format("{} is below the budget of {}; raise max or lower budget",
                                    thinking.max, thinking.budget));
  }
  const auto min = entry["min"].count(max_token_count);
  thinking.min = min.value_or(std::max<Tokens>(thinking.budget / default_ceiling_in_budgets, 1));
  if (thinking.min > thinking.budget && entry["budget"].overrides(entry["min"])) {
    entry["budget"].refuse(fmt::format("{} is below {}, which is {}; give a lower min here too",
                                       thinking.budget, entry["min"].path(), thinking.min));
  } else if (thinking.min > thinking.budget) {
    entry["min"].refuse(fmt::format("{} is above the budget of {}; lower min or raise budget",
                                    thinking.min, thinking.budget));
  }
  thinking.learn = entry["learn"].flag().value_or(thinking.learn);
  thinking.break_loops = entry["break_loops"].flag().value_or(thinking.break_loops);
  thinking.concludes_when_busy =
      entry["when_busy"].one_of({"extend", "conclude"}, "choice") == "conclude";
  thinking.early_exit = entry["early_exit"].parsed(parse_early_exit).value_or(thinking.early_exit);
  return thinking;
}

SessionSettings read_session(const Entry& entry) {
  entry.expect_keys({"carry_thinking", "carry_hidden_thinking", "keep_history", "store_responses",
                     "expire_after"});
  const SessionSettings usual;
  return {.carry_thinking = entry["carry_thinking"].flag().value_or(usual.carry_thinking),
          .carry_hidden_thinking =
              entry["carry_hidden_thinking"].flag().value_or(usual.carry_hidden_thinking),
          .keep_history = entry["keep_history"].flag().value_or(usual.keep_history),
          .store_responses = entry["store_responses"].flag().value_or(usual.store_responses),
          .expire_after = entry["expire_after"].duration().value_or(usual.expire_after)};
}

// `unlimited` takes back a limit that would be inherited.
std::optional<std::int64_t> read_limit(const Entry& entry, std::int64_t max) {
  return entry.is_word("unlimited") ? std::nullopt : entry.count(max);
}

Limits read_limits(const Entry& entry) {
  entry.expect_keys(
      {"answer_tokens", "concurrent", "requests_per_minute", "tokens_per_day", "tokens_per_month"});
  return {.answer_tokens = read_limit(entry["answer_tokens"], max_token_count),
          .concurrent = read_limit(entry["concurrent"], max_request_count),
          .requests_per_minute = read_limit(entry["requests_per_minute"], max_request_count),
          .tokens_per_day = read_limit(entry["tokens_per_day"], max_token_quota),
          .tokens_per_month = read_limit(entry["tokens_per_month"], max_token_quota)};
}

std::expected<std::string, std::string> parse_host(const std::string& text) {
  static const Pattern host(R"(\A(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*\z)");
  if (host.found_in(lowercase(text))) return lowercase(text);
  return std::unexpected(
      in_quotes(text) +
      R"( is not a host; write one like example.com or "*.example.com", in ASCII )"
      "and with no scheme, port or path");
}

Hosts read_hosts(const Entry& list) {
  Hosts hosts;
  for (const Entry& item : list.items()) {
    if (auto host = item.parsed(parse_host)) hosts.push_back(*std::move(host));
  }
  return hosts;
}

// A rule is named by its number, since its pattern may spell a secret.
void read_patterns(const Entry& list, std::string_view section, bool blocks, FilterRules& rules) {
  int number = 0;
  for (const Entry& item : list.items()) {
    if (auto pattern = item.parsed(parse_filter)) {
      rules.push_back({.pattern = *std::move(pattern),
                       .blocks = blocks,
                       .name = fmt::format("{}.{} #{}", section, list.name(), ++number)});
    }
  }
}

void read_tools(const Entry& entry, Profile& profile) {
  entry.expect_keys(names_of(tool_class_names,
                             {"allowed_hosts", "denied_patterns", "lock_after_web", "offer_web"}));
  for (const std::string_view name : tool_class_names.names) {
    const ToolClass tool_class = *tool_class_names.find(name);
    const Access access = entry[name].choice(access_names, "value").value_or(Access::deny);
    if (access == Access::on_request && tool_class != ToolClass::network) {
      entry[name].refuse("on_request is for network only; write deny, on_switch or allow");
    }
    profile.tools.access[tool_class] = access;
  }
  profile.tools.locks_after_web = entry["lock_after_web"].flag().value_or(false);
  profile.tools.offers_web = entry["offer_web"].flag().value_or(false);
  if (profile.tools.offers_web &&
      profile.tools.access_to(ToolClass::network) != Access::on_request) {
    entry["offer_web"].refuse("needs `network: on_request`; add that, or leave offer_web out");
  }
  if (entry["allowed_hosts"].present()) {
    profile.output.allowed_hosts = read_hosts(entry["allowed_hosts"]);
  }
  read_patterns(entry["denied_patterns"], "tools", true, profile.output.denied_arguments);
}

std::optional<Judge> read_judge(const Entry& entry, const Names& served) {
  if (!entry.present() || entry.is_word("off") || entry.is_word("false")) return std::nullopt;
  entry.expect_keys({"model", "rule", "timeout"});
  const Entry model = entry["model"].required("the model that judges");
  const Entry rule = entry["rule"].required("what an answer must keep to, in a sentence or two");
  return Judge{model.one_of(served, "model with engines").value_or(""), rule.text().value_or(""),
               entry["timeout"].duration().value_or(Judge().timeout)};
}

void read_output(const Entry& entry, const Names& served, OutputRules& output) {
  entry.expect_keys({"redact", "redact_patterns", "block_patterns", "judge"});
  for (const Entry& item : entry["redact"].items()) {
    if (const auto set = item.choice(redact_set_names, "set")) {
      output.filters.push_back(rule_for(*set));
      output.filters.back().name = fmt::format("output.redact: {}", redact_set_names.of(*set));
    }
  }
  read_patterns(entry["redact_patterns"], "output", false, output.filters);
  read_patterns(entry["block_patterns"], "output", true, output.filters);
  output.judge = read_judge(entry["judge"], served);
}

// `observe` names a whole guard, or one of its keys, so that the others stay enforced.
void move_to_observed(const Entry& list, Profile& profile) {
  const Names named = list.references(
      names_of(guard_names,
               {"redact", "redact_patterns", "block_patterns", "allowed_hosts", "denied_patterns"}),
      "guard");
  const auto is_observed = [&](Guard guard, std::string_view key) {
    return contains(named, guard_names.of(guard)) || contains(named, key);
  };
  const auto move_rules = [&](Guard guard, FilterRules OutputRules::* rules) {
    static const Pattern key_in_name(R"(\.(\w+))");
    FilterRules all = std::exchange(profile.output.*rules, {});
    for (FilterRule& rule : all) {
      OutputRules& target =
          is_observed(guard, *key_in_name.capture(rule.name)) ? profile.observed : profile.output;
      (target.*rules).push_back(std::move(rule));
    }
  };
  move_rules(Guard::filters, &OutputRules::filters);
  move_rules(Guard::tool_rules, &OutputRules::denied_arguments);
  if (is_observed(Guard::tool_rules, "allowed_hosts"))
    std::swap(profile.output.allowed_hosts, profile.observed.allowed_hosts);
  if (is_observed(Guard::judge, "judge")) std::swap(profile.output.judge, profile.observed.judge);
}

// A router opens no model that the profile does not list.
Names read_allowed_models(const Entry& list, const ByName<ModelSettings>& models) {
  Names names = list.references(names_in(models), "model");
  for (const std::string& name : names) {
    const ModelSettings& model = models.at(name);
    if (model.is_router() && !contains(names, model.default_model)) {
      list.refuse(fmt::format("has {}, but not its default; add {}", in_quotes(name),
                              in_quotes(model.default_model)));
    }
  }
  return names;
}

}  // namespace

Profile read_profile(const Entry& entry, const ByName<ModelSettings>& models, const Names& served) {
  entry.expect_keys({"extends", "models", "routes", "priority", "share_cache", "limits", "thinking",
                     "session", "tools", "images", "output", "observe"});
  Profile profile;
  if (entry["models"].present()) profile.models = read_allowed_models(entry["models"], models);
  if (entry["routes"].present()) profile.routes.clear();
  for (const Entry& item : entry["routes"].items()) {
    if (const auto route = item.choice(route_names, "route")) profile.routes.insert(*route);
  }
  profile.priority =
      entry["priority"].choice(priority_names, "priority").value_or(profile.priority);
  profile.shares_cache = entry["share_cache"].flag().value_or(profile.shares_cache);
  profile.limits = read_limits(entry["limits"]);
  profile.thinking = read_thinking(entry["thinking"]);
  profile.session = read_session(entry["session"]);
  read_tools(entry["tools"], profile);
  entry["images"].expect_keys({"allowed_hosts"});
  profile.image_hosts = read_hosts(entry["images"]["allowed_hosts"]);
  read_output(entry["output"], served, profile.output);
  move_to_observed(entry["observe"], profile);
  profile.given_values = entry.given_values();
  std::erase_if(profile.given_values, [](const GivenValue& it) { return it.key == "extends"; });
  return profile;
}

ByName<Entry> lay_over_bases(const Entry& section) {
  ByName<Entry> own;
  for (const Entry& entry : section.members()) own.emplace(entry.name(), entry);
  const Names names = names_in(own);

  ByName<Entry> layered;
  for (const auto& [name, entry] : own) {
    Names chain = {name};
    while (const auto base = own.at(chain.back())["extends"].one_of(names, "profile")) {
      const bool is_cycle = contains(chain, *base);
      if (*base == name) {
        entry["extends"].refuse(fmt::format("makes a cycle ({} -> {}); remove one `extends`",
                                            fmt::join(chain, " -> "), name));
      }
      if (is_cycle) break;
      chain.push_back(*base);
    }
    std::optional<Entry> all;
    for (const std::string& it : chain) all.emplace(all ? all->over(own.at(it)) : own.at(it));
    layered.emplace(name, *all);
  }
  return layered;
}

TeamLimits read_team(const Entry& entry) {
  entry.expect_keys({"limits"});
  const Entry limits = entry["limits"];
  limits.expect_keys({"concurrent", "tokens_per_day", "tokens_per_month"});
  return {.name = entry.name(),
          .concurrent = read_limit(limits["concurrent"], max_request_count),
          .tokens_per_day = read_limit(limits["tokens_per_day"], max_token_quota),
          .tokens_per_month = read_limit(limits["tokens_per_month"], max_token_quota)};
}

}  // namespace tazuna
