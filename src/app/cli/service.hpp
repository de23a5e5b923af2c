#pragma once

#include <boost/asio/signal_set.hpp>
#include <expected>
#include <optional>
#include <string>

#include "gateway/api/gateway.hpp"
#include "io/net/server.hpp"

namespace tazuna {

// The client's listener and the operator's.
struct Listeners {
  // Their errors are one line, with its remedy.
  static std::expected<Listeners, std::string> open(net::Loop& loop, const Settings& settings);
  // Both certificates, or neither.
  std::expected<void, std::string> use_tls(const Settings& settings);

  net::Server client;
  std::optional<net::Server> admin = {};
};

// The running program, and what signals do to it.
class Service {
 public:
  // It catches signals from here on. `config` is the file to reload, if there is one.
  Service(net::Loop& loop, Gateway& gateway, Listeners& listeners, std::string config);

 private:
  void await_signal();
  void reload();
  net::Task<> drain();
  void end_turns();

  net::Loop& loop_;
  Gateway& gateway_;
  Listeners& listeners_;
  std::string config_;
  boost::asio::signal_set signals_;
  std::optional<net::Alarm> deadline_;
  std::optional<net::Alarm> goodbye_;
  bool drained_ = false;
};

}  // namespace tazuna
