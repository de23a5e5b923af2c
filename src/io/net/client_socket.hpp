#pragma once

#include <boost/asio/buffer.hpp>
#include <boost/system/error_code.hpp>
#include <cstddef>
#include <memory>
#include <string_view>
#include <tuple>

#include "formats/config/address.hpp"
#include "io/net/loop.hpp"

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming): Asio's, and slow to include
}

namespace tazuna::net {

struct Destination {
  // For HTTPS it loads the system's certificate authorities, or those in SSL_CERT_FILE.
  explicit Destination(EngineUrl engine_url);

  EngineUrl url;
  std::shared_ptr<boost::asio::ssl::context> tls;
};

// A byte stream to a server: TCP, TLS or a Unix socket.
class ClientSocket {
 public:
  using ErrorCode = boost::system::error_code;

  explicit ClientSocket(Loop& loop);
  ClientSocket(const ClientSocket&) = delete;
  ClientSocket& operator=(const ClientSocket&) = delete;
  ~ClientSocket();

  Task<ErrorCode> connect(const Destination& destination);
  Task<std::tuple<ErrorCode, std::size_t>> write(std::string_view head, std::string_view body);
  Task<std::tuple<ErrorCode, std::size_t>> read_some(boost::asio::mutable_buffer buffer);
  // Ends whatever is pending, for good.
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tazuna::net
