#include "app/cli/serve.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdio>
#include <optional>

#include "app/admin/admin.hpp"
#include "app/cli/quick_start.hpp"
#include "app/cli/service.hpp"
#include "io/store/schema.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

// The store, and all that is read from it at the start.
struct Opened {
  Database database;
  Database for_reports;
  std::optional<Database> for_lookups;
  GatewayState state;
  StoredKeys keys;
  std::optional<std::string> new_key;
};

Stored<Opened> open_all(const Settings& settings, bool wants_new_key) {
  auto database = open_store(settings.store);
  if (!database) return std::unexpected(database.error());
  auto for_reports = open_store(settings.store);
  if (!for_reports) return std::unexpected(for_reports.error());
  const bool is_shared = is_shared_store(settings.store);
  std::optional<Database> for_lookups;
  if (is_shared) {
    auto third = open_store(settings.store);
    if (!third) return std::unexpected(third.error());
    for_lookups = *std::move(third);
  }
  auto state = load_state(*database, is_shared);
  if (!state) return std::unexpected(state.error());
  const auto new_key =
      settings.models_from_engine ? make_quick_key(*database, wants_new_key) : std::nullopt;
  if (!new_key) return std::unexpected(new_key.error());
  auto keys = StoredKeys::load(*database);
  if (!keys) return std::unexpected(keys.error());
  return Opened{*std::move(database), *std::move(for_reports), std::move(for_lookups),
                *std::move(state),    *std::move(keys),        *new_key};
}

void announce(std::string_view what, const net::Server& server, bool has_tls) {
  LogLine(
      fmt::format("{} on {}://{}", what, has_tls ? "https" : "http", to_string(server.address())))
      .info();
}

net::Task<> greet(Gateway& gateway, HostPort address, std::optional<std::string> new_key) {
  co_await gateway.until_an_engine_was_checked();
  fmt::print("{}", welcome(address, *gateway.settings(), new_key));
  std::ignore = std::fflush(stdout);
}

}  // namespace

std::expected<void, std::string> serve(const Settings& settings, const std::string& config,
                                       bool wants_new_key) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);  // A file at its size limit is a full disk.
  const bool quick = settings.models_from_engine;

  // The ports first: a key that is made must also be shown.
  net::Loop loop;
  auto listeners = Listeners::open(loop, settings);
  if (!listeners) return std::unexpected(listeners.error());
  auto opened = open_all(settings, wants_new_key);
  if (!opened && is_shared_store(settings.store)) {
    return std::unexpected(
        fmt::format("cannot use the store {} ({}); check that its server is up, and that the user "
                    "may create tables there",
                    store_name(settings.store), opened.error()));
  }
  if (!opened) {
    return std::unexpected(
        fmt::format("cannot use the store {} ({}); name a Tazuna store, or a new file in a "
                    "writable folder, with {}",
                    settings.store, opened.error(), quick ? "--store" : "`store`"));
  }
  const bool has_keys =
      !opened->keys.keys.empty() ||
      std::ranges::any_of(settings.users, [](const auto& it) { return !it.second.key.empty(); });

  set_log_format(settings.log_format);
  Store store(std::move(opened->database));
  Store reports(std::move(opened->for_reports));
  std::optional<Store> lookups;
  if (opened->for_lookups) lookups.emplace(*std::move(opened->for_lookups));
  Gateway gateway(loop, std::move(opened->keys), std::move(opened->state), store,
                  lookups ? &*lookups : nullptr);
  gateway.start(settings);
  Admin admin(gateway, store, reports);
  Service service(loop, gateway, *listeners,
                  config);  // NOLINT(misc-const-correctness): signals change it
  listeners->client.start([&](net::Exchange& exchange) { return gateway.handle(exchange); });
  announce("listening", listeners->client, settings.tls.has_value());
  if (settings.admin) {
    listeners->admin->start([&](net::Exchange& exchange) { return admin.handle(exchange); });
    announce("dashboard and admin API", *listeners->admin, settings.admin->tls.has_value());
  }
  if (lookups) {
    LogLine("sharing the store").with("gateway", gateway.services().state.gateway).info();
  }
  if (!has_keys) LogLine("no key will be accepted; add `users`, or run `tazuna key create`").warn();
  if (quick) net::spawn(loop, greet(gateway, listeners->client.address(), opened->new_key));
  loop.run();
  return {};
}

}  // namespace tazuna
