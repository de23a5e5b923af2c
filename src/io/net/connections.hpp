#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "io/net/exchange.hpp"
#include "io/net/server_socket.hpp"

namespace tazuna::net {

class Connection;

// A server's open connections. Each reads HTTP/1.1 requests, and is their Exchange.
class Connections {
 public:
  Connections(Loop& loop, std::size_t max_open) : loop_(loop), max_open_(max_open) {}

  void use_handler(Handler handler) { handler_ = std::move(handler); }
  void use_tls(Tls tls) { tls_ = std::move(tls); }

  // Serves a new client, or refuses it if there is no room.
  void take(ServerSocket::Socket socket);
  // A client can hold a connection and do nothing, so the one that has waited longest yields.
  bool make_room();
  // Each closes once it has no request in hand.
  void stop();
  void close();

 private:
  friend class Connection;

  struct LargeHead {
    Connection* connection;
    std::size_t bytes;
  };
  // The memory of a connection's head, until its body has been read. Past the limit on all of them,
  // the connections are closed whose heads have gone longest without growing.
  void count_head(Connection& connection, std::size_t bytes);

  Loop& loop_;
  std::size_t max_open_;
  Handler handler_;
  Tls tls_;
  std::set<Connection*> open_;
  std::vector<LargeHead> large_heads_;
  std::size_t large_head_bytes_ = 0;
  bool is_stopping_ = false;
};

}  // namespace tazuna::net
