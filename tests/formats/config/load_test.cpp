#include "formats/config/load.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace tazuna {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::string_view base =
    "engines: {gpu: {url: 'http://gpu:8000/v1'}}\nmodels: {m: {engines: [gpu]}}\n";

auto load(const std::string& yaml) {
  return load_settings(yaml, "/etc/tazuna", [](const std::string& name) {
    return name == "KEY" ? std::optional<std::string>("secret") : std::nullopt;
  });
}

Settings settings_with(std::string_view more) {
  return load(std::string(base).append(more)).value();
}

std::vector<std::string> mistakes_in(const std::string& yaml) {
  std::vector<std::string> lines;
  const auto loaded = load(yaml);
  for (const Mistake& it : loaded ? std::vector<Mistake>() : loaded.error()) {
    lines.push_back(fmt::format("{}: {}: {}", it.line, it.path, it.problem));
  }
  return lines;
}

std::vector<std::string> mistakes_with(std::string_view more) {
  return mistakes_in(std::string(base).append(more));
}

TEST(Config, HasTheDocumentedDefaults) {
  const Settings settings = settings_with("profiles: {p: }");
  EXPECT_EQ(to_string(settings.listen), "127.0.0.1:8700");
  EXPECT_EQ(settings.store, "/etc/tazuna/tazuna.db");
  EXPECT_EQ(settings.models.at("m").upstream, "m");
  EXPECT_EQ(settings.engines.at("gpu").url.prefix, "");
  EXPECT_EQ(settings.engines.at("gpu").stall_timeout, std::chrono::minutes(5));
  EXPECT_FALSE(settings.admin);
}

TEST(Config, BudgetAndMaxFollowEachOther) {
  const auto limits = [](std::string_view thinking) {
    const auto it = settings_with(fmt::format("profiles: {{p: {{thinking: {}}}}}", thinking))
                        .profiles["p"]
                        .thinking;
    return std::pair(it.budget, it.max);
  };
  EXPECT_EQ(limits("{}"), std::pair(8000L, 32000L));
  EXPECT_EQ(limits("{budget: 100}"), std::pair(100L, 400L));
  EXPECT_EQ(limits("{max: 500}"), std::pair(500L, 500L));
  EXPECT_THAT(mistakes_with("profiles: {p: {thinking: {budget: 9, max: 8}}}"),
              ElementsAre(StartsWith("3: profiles.p.thinking.max: 8 is below the budget")));
}

TEST(Config, LoadsTheSameHoweverItWasSaved) {
  const std::string plain =
      std::string(base) + "profiles:\n  p:\n    thinking: {mode: false, budget: \"300\"}\n";
  std::string crlf;
  std::string little_endian = "\xFF\xFE";
  std::string big_endian = "\xFE\xFF";
  for (const char c : plain) {
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
    little_endian += {c, '\0'};
    big_endian += {'\0', c};
  }
  for (const std::string& yaml : {plain, "\xEF\xBB\xBF" + plain, crlf, little_endian, big_endian}) {
    const ThinkingSettings thinking = load(yaml).value().profiles.at("p").thinking;
    EXPECT_EQ(thinking.mode, ThinkingMode::off);
    EXPECT_EQ(thinking.budget, 300);
  }
}

TEST(Config, ReportsEveryMistakeInLineOrder) {
  EXPECT_THAT(
      mistakes_with("users:\n"
                    "  a: {profile: edtor, key: '${UNSET}'}\n"
                    "profiles:\n"
                    "  editor:\n"
                    "    thinking: {budgte: 5, mode: of}\n"
                    "    limits: {answer_tokens: -1}\n"
                    "listen: 8700\n"
                    "listen: 8700\n"),
      ElementsAre(
          StartsWith(R"(4: users.a.key: the environment variable "UNSET" is not set)"),
          StartsWith(R"(4: users.a.profile: unknown profile "edtor"; did you mean "editor"?)"),
          StartsWith(R"(7: profiles.editor.thinking.budgte: unknown key; did you mean "budget"?)"),
          StartsWith(R"(7: profiles.editor.thinking.mode: unknown mode "of")"),
          StartsWith("8: profiles.editor.limits.answer_tokens: must be a whole number"),
          StartsWith("9: listen: must be HOST:PORT"), StartsWith("10: listen: stands twice")));
}

TEST(Config, RefusesPolicyThatWouldNotDoWhatItSeemsTo) {
  for (const auto& [profile, problem] :
       {std::pair{"tools: {shell: on_request}", "for network only"},
        {"tools: {allowed_hosts: ['https://a.com']}", "is not a host"},
        {"output: {redact_patterns: ['(?<=a)b']}", "is not an RE2 expression"},
        {"output: {block_patterns: ['a*']}", "matches an empty text"},
        {"output: {redact: [secret]}", R"(did you mean "secrets"?)"},
        {"output: {judge: {model: m}}", "rule: is missing"},
        {"priority: high", "unknown priority"}}) {
    EXPECT_THAT(mistakes_with(fmt::format("profiles: {{p: {{{}}}}}", profile)),
                ElementsAre(HasSubstr(problem)));
  }
  EXPECT_THAT(mistakes_in("engines: {e: {url: 'http://h'}}\n"
                          "models: {m: {engines: e}, any: {by_task: {default: m, code: any}}}\n"
                          "profiles: {p: {models: [any]}}\n"
                          "queue: {max_waiting_bytes: 5MB}"),
              ElementsAre(HasSubstr("by_task.code: unknown model"), HasSubstr("not its default"),
                          HasSubstr("is not a size")));
}

TEST(Config, NeverRepeatsAKey) {
  EXPECT_THAT(
      mistakes_with(
          "profiles: {p: }\nusers: {a: {profile: p, key: '${KEY}'}, b: {profile: p, key: secret}}"),
      ElementsAre(
          AllOf(HasSubstr("users.b.key: is the same as users.a.key"), Not(HasSubstr("secret")))));
  EXPECT_THAT(
      mistakes_in(
          "engines: {e: {url: 'http://u:secret@h', key: a secret}}\nmodels: {m: {engines: e}}"),
      AllOf(testing::SizeIs(2), testing::Each(Not(HasSubstr("secret")))));
}

TEST(Config, RefusesWhatIsMissingOrUnsafe) {
  EXPECT_THAT(mistakes_in(""),
              ElementsAre(HasSubstr("engines: is missing"), HasSubstr("models: is missing")));
  EXPECT_THAT(mistakes_with("admin: {listen: '127.0.0.1:1'}"),
              ElementsAre(HasSubstr("admin.key: is missing")));
  EXPECT_THAT(mistakes_with("a: [\n"), ElementsAre(HasSubstr("not valid YAML")));
  EXPECT_THAT(mistakes_with("---\nlisten: x"), ElementsAre(HasSubstr("second YAML document")));
  EXPECT_THAT(mistakes_in("engines: {e: {url: 'http://h', stall_timeout: 30, pass_fields: "
                          "[n_predict]}}\nmodels: {m: {engines: e}}"),
              ElementsAre(HasSubstr("escape policy"), HasSubstr("not a duration")));
}

TEST(Config, ABlankValueDoesNotChooseTheDefault) {
  EXPECT_THAT(mistakes_with("profiles:\n  p:\n    models:\n    thinking: {show: }"),
              ElementsAre(HasSubstr("p.models: has no value"), HasSubstr("show: has no value")));
}

TEST(Config, AFallbackIsAnotherModel) {
  EXPECT_THAT(mistakes_in("engines: {e: {url: 'http://h'}}\nmodels: {a: {engines: e, fallback: [b, "
                          "a]}, b: {engines: e}}"),
              ElementsAre(HasSubstr(R"(models.a.fallback: unknown other model "a")")));
}

TEST(Address, ReadsEachScheme) {
  EXPECT_EQ(parse_engine_url("https://[::1]/llm/v1/")->server, (HostPort{"::1", 443}));
  EXPECT_EQ(parse_engine_url("https://[::1]/llm/v1/")->prefix, "/llm");
  EXPECT_EQ(parse_engine_url("http://10.0.0.5.example.com")->server.host, "10.0.0.5.example.com");
  EXPECT_EQ(parse_engine_url("unix:///run/v.sock")->socket_path, "/run/v.sock");
  EXPECT_EQ(parse_engine_url("unix:/run/v.sock/v1")->socket_path, "/run/v.sock");
  for (const char* wrong : {"gpu:8000", "http://", "http://h:0", "http://h:99999", "unix:"}) {
    EXPECT_FALSE(parse_engine_url(wrong)) << wrong;
  }
}

TEST(Config, AStrayCommaIsAMistakeAndNoEndlessLoop) {
  for (const char* yaml : {",", "{a: 1},\n", "a: 1\n---\n,"}) {
    EXPECT_FALSE(load_settings(yaml, "", {}));
  }
}

}  // namespace
}  // namespace tazuna
