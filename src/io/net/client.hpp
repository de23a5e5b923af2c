#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <string>
#include <string_view>

#include "formats/config/address.hpp"
#include "io/net/loop.hpp"

namespace tazuna::net {

struct Fault {
  enum class Kind : std::uint8_t { unreachable, broken, stalled, hung_up };
  Kind kind;
  std::string cause;  // the system's words, with no address in them
};

// The way to one server, with the idle connections that are kept to it.
class Pool {
 public:
  Pool(Loop& loop, EngineUrl url, const std::string& key);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  struct State;

 private:
  friend class Client;
  std::shared_ptr<State> state_;
};

// Makes requests one after another, on pooled connections.
class Client {
 public:
  // A request fails once the server has been silent for `timeout`. `headers` are whole lines.
  Client(Pool& pool, Duration timeout, std::string headers = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // A POST if there is a body, else a GET. Returns the status.
  Task<std::expected<int, Fault>> send(std::string path, std::string body);
  // More of the reply's body, or nothing at its end.
  Task<std::expected<std::string, Fault>> read();
  // The reply's end is due: keep the connection if it comes in a moment. Without this, the
  // next request or the destructor closes it.
  void finish();
  // Closes the connection at once, which stops the engine. Every later request fails.
  void hang_up();

  class State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace tazuna::net
