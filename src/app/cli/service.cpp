#include "app/cli/service.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "app/cli/config_file.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr Duration max_goodbye_time = std::chrono::seconds(1);

constexpr std::size_t max_client_connections = 16'384;
constexpr std::size_t max_admin_connections = 256;

// Each stream takes two, and the usual soft limit is 1024.
std::size_t claim_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return SIZE_MAX;
  const rlimit most{limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &most) == 0 ? most.rlim_cur : limit.rlim_cur;
}

std::expected<net::Server, std::string> listen_on(net::Loop& loop, const HostPort& address,
                                                  std::size_t max_connections,
                                                  std::string_view setting) {
  auto server = net::Server::listen(loop, address, max_connections);
  if (server) return server;
  return std::unexpected(
      fmt::format("cannot listen on {} ({}); stop what uses it, or choose another address with {}",
                  to_string(address), server.error(), setting));
}

// What was opened at the start stays as it is. So a listener that stays public stays under TLS.
void keep_what_needs_a_restart(const Settings& running, Settings& next) {
  const auto warn = [](std::string_view key) {
    LogLine("a change takes effect only at a restart").with("key", key).warn();
  };
  const auto keep = [&](std::string_view key, const auto& old, auto& wanted) {
    if (std::exchange(wanted, old) != old) warn(key);
  };
  const auto keep_on_or_off = [&](std::string_view key, const auto& old, auto& wanted) {
    if (old.has_value() == wanted.has_value()) return;
    wanted = old;
    warn(key);
  };
  keep("listen", running.listen, next.listen);
  keep("store", running.store, next.store);
  keep("log.format", running.log_format, next.log_format);
  keep_on_or_off("tls", running.tls, next.tls);
  keep_on_or_off("admin", running.admin, next.admin);
  if (!running.admin) return;
  keep("admin.listen", running.admin->listen, next.admin->listen);
  keep_on_or_off("admin.tls", running.admin->tls, next.admin->tls);
}

}  // namespace

std::expected<Listeners, std::string> Listeners::open(net::Loop& loop, const Settings& settings) {
  // Some are left for the engines and the store.
  const std::size_t descriptors = claim_descriptors();
  auto client =
      listen_on(loop, settings.listen, std::min(max_client_connections, descriptors / 4 * 3),
                settings.models_from_engine ? "--listen" : "`listen`");
  if (!client) return std::unexpected(client.error());
  Listeners listeners{*std::move(client)};
  if (settings.admin) {
    auto admin = listen_on(loop, settings.admin->listen,
                           std::min(max_admin_connections, descriptors / 16), "`admin.listen`");
    if (!admin) return std::unexpected(admin.error());
    listeners.admin = *std::move(admin);
  }
  if (const auto secured = listeners.use_tls(settings); !secured) {
    return std::unexpected(secured.error());
  }
  return listeners;
}

std::expected<void, std::string> Listeners::use_tls(const Settings& settings) {
  const auto for_clients = settings.tls ? net::load_tls(*settings.tls) : net::Tls();
  if (!for_clients) return std::unexpected("tls." + for_clients.error());
  const auto for_admin =
      settings.admin && settings.admin->tls ? net::load_tls(*settings.admin->tls) : net::Tls();
  if (!for_admin) return std::unexpected("admin.tls." + for_admin.error());
  client.use_tls(*for_clients);
  if (admin) admin->use_tls(*for_admin);
  return {};
}

Service::Service(net::Loop& loop, Gateway& gateway, Listeners& listeners, std::string config)
    : loop_(loop),
      gateway_(gateway),
      listeners_(listeners),
      config_(std::move(config)),
      signals_(loop, SIGTERM, SIGINT, SIGHUP) {
  await_signal();
}

void Service::await_signal() {
  signals_.async_wait([this](boost::system::error_code cancelled, int signal) {
    if (cancelled || drained_) return;
    await_signal();
    if (signal == SIGHUP) {
      reload();
    } else if (deadline_) {
      end_turns();
    } else {
      deadline_.emplace(loop_, [this] { end_turns(); }).set(gateway_.settings()->drain_time);
      net::spawn(loop_, drain());
    }
  });
}

void Service::reload() {
  if (config_.empty()) {
    LogLine("there is no file to reload; serve with --config to have one").warn();
    return;
  }
  auto next = load_config_file(config_);
  if (next) {
    keep_what_needs_a_restart(*gateway_.settings(), *next);
    if (const auto secured = listeners_.use_tls(*next); !secured) {
      next = std::unexpected(std::vector{secured.error()});
    }
  }
  gateway_.metrics().count_reload(next.has_value());
  if (!next) {
    for (const std::string& mistake : next.error()) LogLine(mistake).error();
    LogLine("the reload failed, and the old configuration stays").with("file", config_).error();
    return;
  }
  gateway_.configure(*std::move(next));
  LogLine("the configuration was reloaded").with("file", config_).info();
}

// The admin listener stays, so that the operator can see what holds the exit up.
net::Task<> Service::drain() {
  LogLine("draining; signal again to end the turns now")
      .with("drain_time_ms", gateway_.settings()->drain_time.count())
      .info();
  listeners_.client.stop();
  co_await gateway_.until_quiet();
  drained_ = true;
  gateway_.stop();
  listeners_.client.close_connections();
  if (listeners_.admin) {
    listeners_.admin->stop();
    listeners_.admin->close_connections();
  }
  deadline_.reset();
  goodbye_.reset();
  signals_.cancel();
}

void Service::end_turns() {
  gateway_.services().turns.cancel_all(
      {ErrorCode::shutting_down, "The gateway is shutting down. Send the request again."});
  goodbye_.emplace(loop_, [this] { listeners_.client.close_connections(); }).set(max_goodbye_time);
}

}  // namespace tazuna
