#include "app/cli/init.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "app/cli/config_file.hpp"
#include "app/doctor/blocking_engine_client.hpp"
#include "base/util/random.hpp"
#include "base/util/text.hpp"
#include "formats/config/load.hpp"
#include "formats/engine/adapter.hpp"

namespace tazuna {
namespace {

constexpr std::string_view admin_listen = "127.0.0.1:8701";
// Asking may load each of them, which on Ollama pushes out the one before.
constexpr std::size_t max_models_loaded = 4;

constexpr std::string_view first_configuration =
    R"(# Tazuna's configuration. It holds keys, so keep it private.
listen: {listen}  # the client API

admin:  # the dashboard, the admin API and metrics
  listen: {admin_listen}
  key: {admin_key}

store: ./tazuna.db  # requests, sessions and what was learned

engines:
  main:  # detected as {kind}
    url: {url}
{engine_key}    # slots: {slots}  # how many requests it is given at once

models:  # To rename one, add upstream: with the engine's name for it.
{models}
profiles:  # what a user may do
  editor:
    priority: interactive
    routes: [chat, completions, embeddings, rerank, batches]
    # In tokens. A thought that passes its budget gets twice as much, up to max.
    # early_exit ends one whose answer has settled, once audits have shown that to be safe.
    thinking: {{mode: on, show: true, budget: {budget}, max: {max}, early_exit: on}}
    # The web opens only when the user asks for it.
    tools: {{read: allow, write: allow, shell: allow, other: allow, network: on_request}}

users:  # A client sends its user's key as the API key.
  me: {{profile: editor, key: {user_key}}}
)";

std::string url_for_file(const EngineUrl& url) {
  if (url.scheme == EngineUrl::Scheme::unix_socket) {
    // In the file, a relative path would start at the file's folder.
    return "unix:" + std::filesystem::absolute(url.socket_path).string();
  }
  return fmt::format("{}://{}{}/v1", url.scheme == EngineUrl::Scheme::https ? "https" : "http",
                     to_string(url.server), url.prefix);
}

// The usual ceiling, or half of the smallest context, so that a prompt and an answer fit beside it.
Tokens ceiling_for(const EngineSettings& engine, const EngineFacts& facts) {
  BlockingEngineClient client(engine);
  Tokens ceiling = ThinkingSettings().max;
  std::size_t loaded = 0;
  for (auto [name, context] : facts.models) {
    if (!context && ++loaded <= max_models_loaded) context = client.context_of(facts, name);
    if (context) ceiling = std::min(ceiling, std::max<Tokens>(*context / 2, 1));
  }
  return ceiling;
}

std::string configuration_for(const EngineUrl& url, std::string_view key, const EngineFacts& facts,
                              Tokens ceiling) {
  // A JSON string is a YAML one. Each name is a key, since ${...} is expanded only in values.
  std::string models;
  for (const auto& [name, context] : facts.models) {
    models += fmt::format("  {}: {{engines: [main]}}\n", json_string(name));
  }
  return fmt::format(
      first_configuration, fmt::arg("listen", to_string(Settings().listen)),
      fmt::arg("admin_key", new_secret()), fmt::arg("kind", engine_kind_names.of(facts.kind)),
      fmt::arg("url", json_string(url_for_file(url))),
      fmt::arg("engine_key", key.empty() ? "" : fmt::format("    key: {}\n", json_string(key))),
      fmt::arg("slots", facts.slots), fmt::arg("models", models),
      fmt::arg("user_key", new_secret()), fmt::arg("admin_listen", admin_listen),
      fmt::arg("budget", std::max<Tokens>(ceiling / default_ceiling_in_budgets, 1)),
      fmt::arg("max", ceiling));
}

// YAML limits the length of a key, for one.
bool reads_back(const std::string& text, const EngineSettings& engine, const EngineFacts& facts) {
  const auto settings = load_settings(text, "", [&](const std::string&) { return engine.key; });
  return settings && names_in(settings->models) == names_in(facts.models);
}

std::error_code create_private_file(const std::string& path, std::string_view text) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return {errno, std::generic_category()};
  int error = 0;
  while (error == 0 && !text.empty()) {
    if (const auto written = ::write(file, text.data(), text.size()); written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else {
      error = errno;
    }
  }
  if (::close(file) != 0 && error == 0) error = errno;
  if (error != 0) ::unlink(path.c_str());  // Half a file would stand in the way of the next try.
  return {error, std::generic_category()};
}

std::expected<EngineFacts, std::string> facts_for_init(const EngineSettings& engine) {
  auto facts = BlockingEngineClient(engine).survey();
  if (facts && facts->models.empty()) {
    return std::unexpected(
        "the engine lists no model; load one, or check that --engine ends before /v1/models");
  }
  if (facts) return *std::move(facts);
  if (facts.error().code == ErrorCode::engine_refused_key) {
    return std::unexpected(fmt::format("the engine {}; set {} or --engine-key to its key",
                                       engine.key.empty() ? "wants a key" : "refused that key",
                                       engine_key_variable));
  }
  return std::unexpected(fmt::format("the engine is not up; start it, or correct --engine. {}",
                                     facts.error().message));
}

}  // namespace

std::expected<void, std::string> init(const EngineSettings& engine, bool key_from_environment,
                                      const std::string& path) {
  if (url_for_file(engine.url).contains("${")) {
    return std::unexpected("--engine: a configuration cannot hold ${; use a URL without it");
  }
  if (!key_from_environment && engine.key.contains("${")) {
    return std::unexpected(fmt::format(
        "--engine-key: a configuration cannot hold ${{; set {} instead", engine_key_variable));
  }
  const auto facts = facts_for_init(engine);
  if (!facts) return std::unexpected(facts.error());

  const bool refers = key_from_environment && !engine.key.empty();
  const std::string text = configuration_for(
      engine.url, refers ? fmt::format("${{{}}}", engine_key_variable) : engine.key, *facts,
      ceiling_for(engine, *facts));
  if (!reads_back(text, engine, *facts)) {
    return std::unexpected(
        "a model's name or the socket's path is too long for a configuration; shorten it");
  }
  const std::error_code error = create_private_file(path, text);
  if (error == std::errc::file_exists) {
    return std::unexpected(
        fmt::format("{} exists already; move it away, or name another file with --config", path));
  }
  if (error) {
    return std::unexpected(
        fmt::format("cannot write {} ({}); name a file in a writable folder with --config", path,
                    error.message()));
  }
  const std::string option = path == usual_config ? "" : " --config " + path;
  fmt::print(
      "Wrote {0} (kind: {1}, models: {2}). Your key and the admin key are in it.\n\n"
      "  tazuna doctor{3}  # tests the engine\n"
      "  tazuna serve{3}\n\n"
      "The dashboard will be at http://{4}/ and asks for the admin key.\n",
      path, engine_kind_names.of(facts->kind), facts->models.size(), option, admin_listen);
  return {};
}

}  // namespace tazuna
