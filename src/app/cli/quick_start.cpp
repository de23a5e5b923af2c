#include "app/cli/quick_start.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/util/random.hpp"
#include "base/util/text.hpp"
#include "formats/config/load.hpp"
#include "io/net/clock.hpp"
#include "io/store/keys.hpp"

namespace tazuna {
namespace {

constexpr const char* quick_profile = "editor";
constexpr const char* quick_user = "local";
constexpr const char* quick_engine = "default";

}  // namespace

std::expected<Settings, std::string> quick_settings(const QuickStart& options) {
  const auto url = parse_engine_url(options.engine_url);
  if (!url) return std::unexpected("--engine: " + url.error());
  const auto key = parse_key(options.engine_key);
  if (!key) return std::unexpected("--engine-key: " + key.error());
  const auto listen = parse_listen_address(options.listen);
  if (!listen) return std::unexpected("--listen: " + listen.error());
  if (const auto store = parse_store(options.store); !store) {
    return std::unexpected("--store: " + store.error());
  }

  Settings settings = quick_profiles();
  settings.models_from_engine = true;
  settings.listen = *listen;
  settings.store = options.store;
  settings.engines[quick_engine] = {.name = quick_engine, .url = *url, .key = *key};
  return settings;
}

Settings quick_profiles() {
  Settings settings;
  Profile& editor = settings.profiles[quick_profile];
  editor.routes = {Route::chat,   Route::completions, Route::embeddings,
                   Route::rerank, Route::tokenize,    Route::batches};
  editor.priority = Priority::interactive;
  editor.tools.access = {{ToolClass::network, Access::on_request},
                         {ToolClass::shell, Access::allow},
                         {ToolClass::write, Access::allow},
                         {ToolClass::read, Access::allow},
                         {ToolClass::other, Access::allow}};
  return settings;
}

Stored<std::optional<std::string>> make_quick_key(Database& database, bool wants_new) {
  const auto keys = list_keys(database);
  if (!keys) return std::unexpected(keys.error());
  const std::int64_t now = unix_ms_now();
  const auto works = [&](const Key& key) {
    return key.user.profile == quick_profile && key.state_in_store(now) == KeyState::active;
  };
  if (!wants_new && std::ranges::any_of(*keys, works)) return std::nullopt;

  std::string secret = new_secret();
  const auto kept =
      insert_key(database, {hash_key(secret), {quick_user, quick_profile}, now}, "quick start");
  if (!kept) return std::unexpected(kept.error());
  return secret;
}

std::string welcome(const HostPort& address, const Settings& settings,
                    const std::optional<std::string>& new_key) {
  const std::string model = settings.models.empty() ? "MODEL" : settings.models.begin()->first;
  return fmt::format(
      R"(
  Address  http://{0}/v1
  Model    {1}
  Key      {2}
  Next     `tazuna init` writes a configuration, with users and the dashboard

curl http://{0}/v1/chat/completions -H 'Authorization: Bearer {3}' -H 'Content-Type: application/json' -d {4}

)",
      to_string(address),
      settings.models.empty() ? "none yet: /v1/models will list them once the engine is up" : model,
      new_key ? *new_key + "  (shown once; it goes on working)"
              : "the one from the first start (--new-key prints another)",
      new_key.value_or("KEY"),
      shell_quoted(fmt::format(R"({{"model":{},"messages":[{{"role":"user","content":"{}"}}]}})",
                               json_string(model), "What is the capital of Japan?")));
}

}  // namespace tazuna
