// `extends`, `overrides` and teams.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <map>

#include "formats/config/load.hpp"
#include "support/property.hpp"

namespace tazuna {
namespace {

auto load_policy(std::string_view more) {
  return load_settings(fmt::format("engines: {{gpu: {{url: 'http://gpu'}}}}\nmodels: {{m: "
                                   "{{engines: gpu}}, n: {{engines: gpu}}}}\n{}",
                                   more),
                       "/", [](const std::string&) { return std::optional<std::string>(); });
}

std::string policy_mistakes(std::string_view more) {
  std::string lines;
  const auto loaded = load_policy(more);
  for (const Mistake& it : loaded ? std::vector<Mistake>() : loaded.error()) {
    lines += fmt::format("{}: {}: {}\n", it.line, it.path, it.problem);
  }
  return lines;
}

TEST(Extends, ACycleIsAnErrorOfEachProfileInIt) {
  EXPECT_EQ(
      policy_mistakes(
          "profiles:\n  a: {extends: b}\n  b: {extends: a}\n  c: {extends: a}\n  d: {extends: d}"),
      "4: profiles.a.extends: makes a cycle (a -> b -> a); remove one `extends`\n"
      "5: profiles.b.extends: makes a cycle (b -> a -> b); remove one `extends`\n"
      "7: profiles.d.extends: makes a cycle (d -> d); remove one `extends`\n");
}

TEST(Extends, AnInheritedMistakeIsReportedOnceWhereItStands) {
  EXPECT_THAT(policy_mistakes("profiles:\n  a: {thinking: {show: 3}}\n  b: {extends: a}\n"
                              "users: {ann: {profile: b, overrides: {priority: batch}}}"),
              testing::MatchesRegex("4: profiles.a.thinking.show: [^\n]*\n"));
}

TEST(Overrides, ThatContradictTheProfileAreBlamed) {
  const char* profiles = "profiles: {a: {thinking: {max: 9000}}, b: }\n";
  const char* overrides = "overrides: {thinking: {budget: 20000}}";
  EXPECT_EQ(
      policy_mistakes(fmt::format("{}users: {{ann: {{profile: a, {}}}}}", profiles, overrides)),
      "4: users.ann.overrides.thinking.budget: 20000 is above profiles.a.thinking.max, which is "
      "9000; give a higher max here too\n");

  const Settings settings =
      load_policy(fmt::format("{}users: {{ann: {{{}}}}}", profiles, overrides)).value();
  EXPECT_EQ(settings.find_profile("ann", "a"), nullptr);
  EXPECT_EQ(settings.find_profile("ann", "b")->thinking.max, 80'000);
}

TEST(Overrides, CanTakeBackALimitAndChangePartOfAJudge) {
  const Settings settings = load_policy(R"(
profiles:
  a: {limits: {tokens_per_day: 5}, output: {judge: {model: m, rule: Be kind.}}}
  b: {extends: a, output: {judge: off}}
users:
  ann: {profile: a, overrides: {limits: {tokens_per_day: unlimited}, output: {judge: {model: n}}}}
)")
                                .value();
  const Profile& own = *settings.find_profile("ann", "a");
  EXPECT_FALSE(own.limits.tokens_per_day);
  EXPECT_EQ(own.output.judge->model + ' ' + own.output.judge->rule, "n Be kind.");
  EXPECT_FALSE(settings.profiles.at("b").output.judge);
}

// One key of a profile, two values for it, and how to tell which is in force.
struct ProfileKey {
  std::string_view section;
  std::string_view name;
  std::array<std::string_view, 2> values;
  std::string (*read)(const Profile&);
};

std::string list_of(const std::optional<std::vector<std::string>>& names) {
  return names ? fmt::format("[{}]", fmt::join(*names, ", ")) : "any";
}

const auto profile_keys = std::to_array<ProfileKey>({
    {"", "models", {"[m]", "[n]"}, [](const Profile& it) { return list_of(it.models); }},
    {"",
     "priority",
     {"batch", "interactive"},
     [](const Profile& it) { return std::string(priority_names.of(it.priority)); }},
    {"limits",
     "concurrent",
     {"1", "9"},
     [](const Profile& it) { return std::to_string(it.limits.concurrent.value_or(0)); }},
    {"limits",
     "tokens_per_month",
     {"10", "90"},
     [](const Profile& it) { return std::to_string(it.limits.tokens_per_month.value_or(0)); }},
    {"thinking",
     "max",
     {"9000", "20000"},
     [](const Profile& it) { return std::to_string(it.thinking.max); }},
    {"thinking",
     "show",
     {"false", "true"},
     [](const Profile& it) { return fmt::to_string(it.thinking.show); }},
    {"tools",
     "network",
     {"deny", "allow"},
     [](const Profile& it) {
       return std::string(access_names.of(it.tools.access_to(ToolClass::network)));
     }},
    {"tools",
     "allowed_hosts",
     {"[]", "[a.example]"},
     [](const Profile& it) { return list_of(it.output.allowed_hosts); }},
});

// A profile's or a user's own keys, by their place in `profile_keys`.
using GivenKeys = std::map<std::size_t, std::string_view>;

GivenKeys pick_keys() {
  GivenKeys given;
  for (std::size_t i = 0; i < profile_keys.size(); ++i) {
    if (one_in(3)) given[i] = profile_keys.at(i).values.at(static_cast<std::size_t>(pick(0, 1)));
  }
  return given;
}

std::string as_yaml(const GivenKeys& given, std::string more = "") {
  std::map<std::string_view, std::string> sections;
  for (const auto& [i, value] : given) {
    sections[profile_keys.at(i).section] += fmt::format("{}: {}, ", profile_keys.at(i).name, value);
  }
  for (const auto& [name, keys] : sections)
    more += name.empty() ? keys : fmt::format("{}: {{{}}}, ", name, keys);
  return '{' + more + '}';
}

RC_GTEST_PROP(PolicyPromise, AUserGetsTheNearestValueThatTheFileGivesAndNoOthers, ()) {
  std::string yaml = "teams: {lab: {limits: {concurrent: 2}}}\nprofiles:\n";
  std::vector<GivenKeys> profiles;
  for (int i = 0; i < 4; ++i) {
    GivenKeys keys = pick_keys();
    const int parent = pick(-1, i - 1);
    yaml += fmt::format("  p{}: {}\n", i,
                        as_yaml(keys, parent < 0 ? "" : fmt::format("extends: p{}, ", parent)));
    if (parent >= 0) keys.merge(GivenKeys(profiles.at(static_cast<std::size_t>(parent))));
    profiles.push_back(keys);
  }
  const ByName<GivenKeys> overrides = {
      {"ann", pick_keys()}, {"bob", pick_keys()}, {"unlisted", {}}};
  yaml += fmt::format(
      "users:\n  ann: {{team: lab, overrides: {}}}\n  bob: {{profile: p0, overrides: {}}}",
      as_yaml(overrides.at("ann")), as_yaml(overrides.at("bob")));
  const Settings settings = load_policy(yaml).value();

  for (const auto& [user, own] : overrides) {
    for (std::size_t p = 0; p < profiles.size(); ++p) {
      GivenKeys expected = own;
      expected.merge(GivenKeys(profiles[p]));
      const Profile& got = *settings.find_profile(user, fmt::format("p{}", p));
      for (std::size_t i = 0; i < profile_keys.size(); ++i) {
        const auto read = profile_keys.at(i).read;
        RC_ASSERT(read(got) ==
                  (expected.contains(i) ? std::string(expected.at(i)) : read(Profile())));
      }
      RC_ASSERT(got.given_values.size() == expected.size());
      RC_ASSERT(got.limits.team.has_value() == (user == "ann"));
    }
  }
}

}  // namespace
}  // namespace tazuna
