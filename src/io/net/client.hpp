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
  enum class Kind : std::uint8_t { unreachable, broken, stalled, too_large, hung_up };
  Kind kind;
  std::string cause;  // the system's words, with no address in them
};

// Makes requests to one server, one after another.
class Client {
 public:
  Client() = default;
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  virtual ~Client() = default;

  // A POST if there is a body, else a GET. Returns the status.
  virtual Task<std::expected<int, Fault>> send(std::string path, std::string body) = 0;
  // More of the reply's body, or nothing at its end.
  virtual Task<std::expected<std::string, Fault>> read() = 0;
  // The reply's end is due: keep the connection if it comes in a moment. Without this, the
  // next request or the destructor closes it.
  virtual void finish() = 0;
  // Closes the connection at once, which stops the engine. Every later request fails.
  virtual void hang_up() = 0;
};

// The way to one server, with the idle connections that are kept to it.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  virtual ~Pool() = default;

  // A request fails once the server has been silent for `timeout`. `headers` are whole lines. A
  // body is JSON, unless they begin with another Content-Type. The client may outlive the pool.
  virtual std::unique_ptr<Client> client(Duration timeout, std::string headers) = 0;
};

std::unique_ptr<Pool> http_pool(Loop& loop, const EngineUrl& url, const std::string& key);

}  // namespace tazuna::net
