#pragma once

#include <expected>
#include <memory>
#include <string>

#include "formats/config/address.hpp"
#include "io/net/exchange.hpp"
#include "io/net/tls.hpp"

namespace tazuna::net {

// An HTTP/1.1 listener. It must outlive the loop's run.
class Server {
 public:
  // The error is the system's reason.
  static std::expected<Server, std::string> listen(Loop& loop, const HostPort& address,
                                                   std::size_t max_connections);
  Server(Server&& other) noexcept;
  Server& operator=(Server&& other) noexcept;
  ~Server();

  // With the port that was chosen, if 0 was asked for.
  HostPort address() const;
  void start(Handler handler);
  // For the connections that come from now on.
  void use_tls(Tls tls);
  // Takes no more requests, and lets those in hand finish.
  void stop();
  void close_connections();

 private:
  struct State;

  explicit Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tazuna::net
