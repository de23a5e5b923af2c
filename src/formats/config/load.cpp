#include "formats/config/load.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/chat/fields.hpp"
#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "formats/config/entry.hpp"
#include "formats/config/model_options.hpp"
#include "formats/config/users.hpp"
#include "formats/config/yaml.hpp"

namespace tazuna {
namespace {

constexpr int max_slots = 100'000;
constexpr std::int64_t max_queue_length = 1'000'000;

std::string from_folder(const std::string& folder, const std::string& path) {
  return (std::filesystem::path(folder) / path).lexically_normal();
}

std::expected<std::string, std::string> parse_pass_field(const std::string& name) {
  switch (use_of_field(name)) {
    case FieldUse::read:
    case FieldUse::format:
      return std::unexpected(in_quotes(name) + " is governed by the gateway; take it off the list");
    case FieldUse::forbidden:
      return std::unexpected(in_quotes(name) +
                             " would let clients escape policy; take it off the list");
    default: return name;
  }
}

EngineSettings read_engine(const Entry& entry, const std::string& folder) {
  entry.expect_keys({"url", "key", "kind", "slots", "stall_timeout", "pass_fields"});
  EngineSettings engine{
      .name = entry.name(),
      .url = entry["url"]
                 .required("the engine's address, as in http://127.0.0.1:8000")
                 .parsed(parse_engine_url)
                 .value_or(EngineUrl()),
      .key = entry["key"].key_if_readable().value_or(""),
      .kind = entry["kind"].choice(engine_kind_names, "kind"),
  };
  if (engine.url.scheme == EngineUrl::Scheme::unix_socket) {
    engine.url.socket_path = from_folder(folder, engine.url.socket_path);
    if (engine.url.socket_path.size() > max_socket_path_bytes) {
      entry["url"].refuse(fmt::format(
          "is over {} bytes once joined to this file's folder; give a shorter, absolute path",
          max_socket_path_bytes));
    }
  }
  if (const auto slots = entry["slots"].count(max_slots)) engine.slots = static_cast<int>(*slots);
  engine.stall_timeout = entry["stall_timeout"].duration().value_or(engine.stall_timeout);
  for (const Entry& item : entry["pass_fields"].items()) {
    if (auto name = item.parsed(parse_pass_field)) engine.pass_fields.push_back(*std::move(name));
  }
  return engine;
}

ModelSettings read_model(const Entry& entry, const Names& engines, Names other_models) {
  entry.expect_keys({"engines", "upstream", "wrap_up", "fallback", "reasoning", "defaults",
                     "defaults_when_thinking", "by_task"});
  const std::vector<Json> defaults = read_sampling(entry["defaults"], {});
  std::erase(other_models, entry.name());
  const Entry own_engines = entry["engines"].required("the engines that serve this model");
  if (own_engines.is_empty_list()) {
    own_engines.refuse("is empty; list the engines that serve this model");
  }
  return {.name = entry.name(),
          .engines = own_engines.references(engines, "engine"),
          .upstream = entry["upstream"].text().value_or(entry.name()),
          .wrap_up = entry["wrap_up"].text(),
          .fallback = entry["fallback"].references(other_models, "other model"),
          .reasoning = read_reasoning(entry["reasoning"]),
          .defaults = defaults,
          .defaults_when_thinking = read_sampling(entry["defaults_when_thinking"], defaults)};
}

ModelSettings read_router(const Entry& entry, const Names& served) {
  entry.expect_keys({"by_task"});
  const Entry routes = entry["by_task"];
  routes.expect_keys(names_of(task_names, {"default"}));
  const Entry usual = routes["default"].required("the model for every other task type");
  ModelSettings router{.name = entry.name(), .engines = {}, .upstream = {}};
  router.default_model = usual.one_of(served, "model with engines").value_or("");
  for (const std::string_view task : task_names.names) {
    if (auto name = routes[task].one_of(served, "model with engines")) {
      router.by_task[*task_names.find(task)] = *std::move(name);
    }
  }
  return router;
}

// Returns the names of those that have engines.
Names read_models(const Entry& section, Settings& settings) {
  const std::vector<Entry> entries = section.required("at least one model").members();
  const auto routes = [](const Entry& entry) { return entry["by_task"].present(); };
  Names served;
  for (const Entry& entry : entries) {
    if (!routes(entry)) served.push_back(entry.name());
  }
  for (const Entry& entry : entries) {
    settings.models[entry.name()] = routes(entry)
                                        ? read_router(entry, served)
                                        : read_model(entry, names_in(settings.engines), served);
  }
  return served;
}

std::optional<IntentSettings> read_intent(const Entry& entry, const Names& served) {
  entry.expect_keys({"model", "timeout", "opens_web"});
  const Duration timeout = entry["timeout"].duration().value_or(IntentSettings().timeout);
  const auto model = entry["model"].one_of(served, "model with engines");
  const bool opens_web = entry["opens_web"].flag().value_or(false);
  return model ? std::optional(IntentSettings{*model, timeout, opens_web}) : std::nullopt;
}

std::map<ToolClass, Pattern> read_tool_classes(const Entry& entry) {
  entry.expect_keys(names_of(tool_class_names));
  std::map<ToolClass, Pattern> classes;
  for (const std::string_view name : tool_class_names.names) {
    Names wildcards;
    for (const Entry& item : entry[name].items()) wildcards.push_back(item.text().value_or(""));
    if (wildcards.empty()) continue;
    if (const auto pattern = wildcard_pattern(wildcards)) {
      classes.emplace(*tool_class_names.find(name), *pattern);
    } else {
      entry[name].refuse(fmt::format("cannot be matched ({}); shorten it", pattern.error()));
    }
  }
  return classes;
}

std::expected<TimeZone, std::string> parse_timezone(const std::string& name) {
  if (auto zone = TimeZone::named(name)) return *std::move(zone);
  return std::unexpected(fmt::format(
      "unknown time zone {}; give an IANA name with its capitals, as in Asia/Tokyo, or UTC",
      in_quotes(name)));
}

// A collector's address is written both with and without its path.
std::expected<EngineUrl, std::string> parse_collector_url(const std::string& text) {
  if (auto url = parse_engine_url(without_suffix(trim_end(text, "/"), "/v1/traces"))) return url;
  return std::unexpected(
      "must be an OTLP/HTTP collector's address, as in http://127.0.0.1:4318, with no password or "
      "query; a key goes in tracing.headers");
}

std::optional<TracingSettings> read_tracing(const Entry& entry) {
  if (!entry.given()) return std::nullopt;
  entry.expect_keys({"url", "headers"});
  TracingSettings tracing{entry["url"]
                              .required("the collector's address, as in http://127.0.0.1:4318")
                              .parsed(parse_collector_url)
                              .value_or(EngineUrl())};
  for (const Entry& header : entry["headers"].members()) {
    const std::string value = header.secret().value_or("");
    if (const auto name = parse_header_name(header.name()); !name) header.refuse(name.error());
    if (printable(value) != value) header.refuse("must be one line, with no control character");
    tracing.headers += fmt::format("{}: {}\r\n", header.name(), value);
  }
  return tracing;
}

std::optional<TlsSettings> read_tls(const Entry& entry, const std::string& folder) {
  if (!entry.present()) return std::nullopt;
  entry.expect_keys({"cert", "key"});
  const auto path = [&](std::string_view name, std::string_view what) {
    return from_folder(folder, entry[name].required(what).text().value_or(""));
  };
  return TlsSettings{path("cert", "the path of the certificate chain, in PEM"),
                     path("key", "the path of its private key, in PEM")};
}

std::optional<AdminSettings> read_admin(const Entry& entry, const HostPort& client_listen,
                                        const std::string& folder) {
  if (!entry.given()) return std::nullopt;
  entry.expect_keys({"listen", "key", "read_key", "tls"});
  const auto listen =
      entry["listen"].required("an address, as in 127.0.0.1:8701").parsed(parse_listen_address);
  const auto key = entry["key"].required("a key, since the admin API needs one").key();
  if (listen == client_listen && listen->port != 0) {
    entry["listen"].refuse("is the same as listen; give the admin API its own port");
  }
  const auto read_key = entry["read_key"].key();
  if (key && read_key == key) {
    entry["read_key"].refuse("is the same as admin.key; give each its own");
  }
  return AdminSettings{listen.value_or(HostPort()), key.value_or(""), read_key.value_or(""),
                       read_tls(entry["tls"], folder)};
}

LedgerSettings read_ledger(const Entry& entry) {
  entry.expect_keys({"keep", "text"});
  return {entry["keep"].duration().value_or(LedgerSettings().keep),
          entry["text"].flag().value_or(false)};
}

std::expected<std::string, std::string> parse_origin(const std::string& text) {
  static const Pattern origin(R"(\A(?:\*|[a-z][a-z0-9+.-]*://[a-z0-9.:_\[\]-]+)\z)");
  if (origin.found_in(lowercase(text))) return lowercase(text);
  return std::unexpected(
      R"(must be an origin with no path, as in https://chat.example.com, or "*")");
}

Names read_cors(const Entry& entry) {
  entry.expect_keys({"origins"});
  Names origins;
  for (const Entry& item : entry["origins"].items()) {
    if (auto origin = item.parsed(parse_origin)) origins.push_back(*std::move(origin));
  }
  return origins;
}

QueueSettings read_queue(const Entry& entry) {
  entry.expect_keys({"max_waiting", "max_waiting_bytes", "max_wait"});
  entry["max_wait"].expect_keys(names_of(priority_names));
  QueueSettings queue;
  if (const auto turns = entry["max_waiting"].count(max_queue_length, 0)) {
    queue.max_waiting = static_cast<std::size_t>(*turns);
  }
  queue.max_waiting_bytes = entry["max_waiting_bytes"].size().value_or(queue.max_waiting_bytes);
  for (const Priority priority : priorities) {
    Duration& wait = queue.max_wait[priority];
    wait = entry["max_wait"][priority_names.of(priority)].duration().value_or(wait);
  }
  return queue;
}

Settings read_settings(const Entry& root, const std::string& folder) {
  root.expect_keys({"listen", "admin", "cors", "store", "queue", "retry", "engines", "models",
                    "intent", "tool_classes", "profiles", "users", "tls", "log", "ledger",
                    "drain_time", "timezone", "tracing", "teams"});
  Settings settings;
  settings.listen = root["listen"].parsed(parse_listen_address).value_or(settings.listen);
  settings.tls = read_tls(root["tls"], folder);
  settings.admin = read_admin(root["admin"], settings.listen, folder);
  root["log"].expect_keys({"format"});
  settings.log_format =
      root["log"]["format"].choice(log_format_names, "format").value_or(settings.log_format);
  settings.tracing = read_tracing(root["tracing"]);
  settings.timezone = root["timezone"].parsed(parse_timezone).value_or(settings.timezone);
  settings.ledger = read_ledger(root["ledger"]);
  settings.drain_time = root["drain_time"].duration().value_or(settings.drain_time);
  settings.store = root["store"].parsed(parse_store).value_or(settings.store);
  if (!is_shared_store(settings.store)) settings.store = from_folder(folder, settings.store);
  settings.cors_origins = read_cors(root["cors"]);
  settings.queue = read_queue(root["queue"]);
  root["retry"].expect_keys({"wait"});
  settings.retry_wait = root["retry"]["wait"].duration().value_or(settings.retry_wait);
  for (const Entry& entry : root["engines"].required("at least one engine").members()) {
    settings.engines[entry.name()] = read_engine(entry, folder);
  }
  const Names served = read_models(root["models"], settings);
  settings.intent = read_intent(root["intent"], served);
  settings.tool_classes = read_tool_classes(root["tool_classes"]);
  read_policy(root, served, settings);
  return settings;
}

}  // namespace

std::expected<std::string, std::string> parse_key(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; })) {
    return std::string(text);
  }
  return std::unexpected("must be ASCII letters, digits and punctuation, with no space");
}

std::expected<Settings, std::vector<Mistake>> load_settings(const std::string& yaml,
                                                            const std::string& folder,
                                                            const Environment& environment,
                                                            Keys keys) {
  const auto root = parse_yaml(yaml);
  if (!root) return std::unexpected(std::vector{root.error()});
  Entry::File file{environment, keys};
  Settings settings = read_settings(Entry(file, *root), folder);
  if (file.mistakes.empty()) return settings;
  std::ranges::sort(file.mistakes);
  // A mistake in a profile is found again in each that inherits it.
  file.mistakes.erase(std::ranges::unique(file.mistakes).begin(), file.mistakes.end());
  return std::unexpected(std::move(file.mistakes));
}

}  // namespace tazuna
