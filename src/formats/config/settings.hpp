#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/chat/early_exit.hpp"
#include "base/chat/guards.hpp"
#include "base/chat/intent.hpp"
#include "base/chat/observed.hpp"
#include "base/chat/priority.hpp"
#include "base/chat/request.hpp"
#include "base/chat/units.hpp"
#include "base/util/by_name.hpp"
#include "base/util/time_zone.hpp"
#include "formats/config/address.hpp"

namespace tazuna {

enum class EngineKind : std::uint8_t { vllm, llama_cpp, ollama, sglang, openai };
inline constexpr EnumNames<EngineKind, 5> engine_kind_names = {
    {"vllm", "llama.cpp", "ollama", "sglang", "openai"}};

struct EngineSettings {
  std::string name;
  EngineUrl url;
  std::string key = {};
  std::optional<EngineKind> kind = {};  // detected if not given
  std::optional<int> slots = {};
  Duration stall_timeout = std::chrono::minutes(5);
  std::vector<std::string> pass_fields = {};
  // No key sets this. A router runs a server for each model, and each counts as an engine.
  std::string only_upstream = {};

  bool operator==(const EngineSettings&) const = default;
};

// A chat template's arguments. The values are JSON.
using TemplateArguments = ByName<std::string>;

// The parts of a model's reasoning format that are not to be derived.
struct ReasoningSettings {
  std::optional<std::string> open = {};
  std::optional<std::string> close = {};
  std::optional<TemplateArguments> on = {};
  std::optional<TemplateArguments> off = {};

  auto operator<=>(const ReasoningSettings&) const = default;
};

struct ModelSettings {
  std::string name;
  std::vector<std::string> engines;
  std::string upstream;
  std::optional<std::string> wrap_up = {};
  std::vector<std::string> fallback = {};
  ReasoningSettings reasoning = {};
  // Sampling fields, each under its key(). The second list includes the first.
  std::vector<Json> defaults = {};
  std::vector<Json> defaults_when_thinking = {};

  // A router has no engines. It names another model for each task type.
  std::string default_model = {};
  std::map<TaskType, std::string> by_task = {};

  bool is_router() const { return !default_model.empty(); }
};

enum class ThinkingMode : std::uint8_t { off, on, automatic, always };

inline constexpr Tokens default_budget = 8000;
inline constexpr Tokens default_ceiling_in_budgets = 4;

struct ThinkingSettings {
  ThinkingMode mode = ThinkingMode::on;
  bool show = true;
  Tokens budget = default_budget;
  Tokens max = default_ceiling_in_budgets * default_budget;
  Tokens min = default_budget / default_ceiling_in_budgets;
  bool learn = true;
  bool break_loops = true;
  bool concludes_when_busy = false;
  EarlyExitMode early_exit = EarlyExitMode::off;
};

struct SessionSettings {
  bool carry_thinking = true;
  bool carry_hidden_thinking = false;
  bool keep_history = false;
  bool store_responses = true;
  Duration expire_after = std::chrono::hours(24);
};

// For all of a team's users together.
struct TeamLimits {
  std::string name;
  std::optional<int> concurrent = {};
  std::optional<Tokens> tokens_per_day = {};
  std::optional<Tokens> tokens_per_month = {};
};

// For each account.
struct Limits {
  std::optional<Tokens> answer_tokens = {};
  std::optional<int> concurrent = {};
  std::optional<std::int64_t> requests_per_minute = {};
  std::optional<Tokens> tokens_per_day = {};
  std::optional<Tokens> tokens_per_month = {};
  std::optional<TeamLimits> team = {};

  bool has_concurrent() const { return concurrent || (team && team->concurrent); }
  std::string team_name() const { return team ? team->name : ""; }
};

enum class Access : std::uint8_t { deny, on_switch, on_request, allow };
inline constexpr EnumNames<Access, 4> access_names = {{"deny", "on_switch", "on_request", "allow"}};

struct ToolSettings {
  std::map<ToolClass, Access> access = {};
  bool locks_after_web = false;
  bool offers_web = false;

  Access access_to(ToolClass it) const {
    return access.contains(it) ? access.at(it) : Access::deny;
  }
};

// A value that the file gives a profile, as it is written there.
struct GivenValue {
  std::string key;  // within the profile, as in thinking.max
  std::string text;
  std::string place;  // as in profiles.editor, line 12
};

struct Profile {
  std::optional<std::vector<std::string>> models;  // all, if not given
  std::set<Route> routes = {Route::chat};
  Priority priority = Priority::normal;
  bool shares_cache = false;
  Limits limits;
  ThinkingSettings thinking;
  SessionSettings session;
  ToolSettings tools;
  Hosts image_hosts;
  OutputRules output;    // those that are enforced
  OutputRules observed;  // those that only record what they would do
  std::vector<GivenValue> given_values;
};

struct UserSettings {
  std::string profile;  // These two may be empty, for a user whose keys are in the store.
  std::string key;
  std::string end_user_header = {};
  // For a user with overrides or a team: each profile as it is for them, since a stored key may
  // have any. One that their overrides contradict is left out.
  std::optional<ByName<Profile>> profiles = {};
};

struct TracingSettings {
  EngineUrl url;
  std::string headers = {};  // whole lines

  bool operator==(const TracingSettings&) const = default;
};

// The paths of two PEM files.
struct TlsSettings {
  std::string cert;
  std::string key;
};

struct AdminSettings {
  HostPort listen;
  std::string key;
  std::string read_key = {};
  std::optional<TlsSettings> tls = {};
};

enum class LogFormat : std::uint8_t { text, json };
inline constexpr EnumNames<LogFormat, 2> log_format_names = {{"text", "json"}};

struct LedgerSettings {
  Duration keep = std::chrono::days(90);
  bool keeps_text = false;
};

struct QueueSettings {
  std::size_t max_waiting = 1000;
  std::size_t max_waiting_bytes = std::size_t{512} << 20;
  ByPriority<Duration> max_wait = {
      {std::chrono::minutes(2), std::chrono::minutes(10), std::chrono::hours(24)}};
};

struct IntentSettings {
  std::string model;
  Duration timeout = std::chrono::milliseconds(300);
  bool opens_web = false;  // else its verdict can only lead to an offer
};

// Checked: every name in it refers to something that exists.
struct Settings {
  HostPort listen = {"127.0.0.1", 8700};
  std::optional<TlsSettings> tls;
  std::optional<AdminSettings> admin;
  std::string store = "tazuna.db";
  TimeZone timezone;
  LogFormat log_format = LogFormat::text;
  std::optional<TracingSettings> tracing;
  LedgerSettings ledger;
  Duration drain_time = std::chrono::seconds(30);
  Duration retry_wait = std::chrono::minutes(5);
  std::vector<std::string> cors_origins;
  QueueSettings queue;
  std::optional<IntentSettings> intent;
  std::map<ToolClass, Pattern> tool_classes;  // the operator's own names
  ByName<EngineSettings> engines;
  ByName<ModelSettings> models;
  ByName<Profile> profiles;
  ByName<TeamLimits> teams;
  ByName<UserSettings> users;
  bool models_from_engine = false;  // `serve --engine`: offer whatever the engine lists

  // With the user's overrides and team. Nothing, if there is no such profile for them.
  const Profile* find_profile(std::string_view user, std::string_view profile) const {
    const auto own = users.find(user);
    const ByName<Profile>& all =
        own != users.end() && own->second.profiles ? *own->second.profiles : profiles;
    const auto found = all.find(profile);
    return found == all.end() ? nullptr : &found->second;
  }
};

// A turn keeps the settings that it began with.
using SharedSettings = std::shared_ptr<const Settings>;

}  // namespace tazuna
