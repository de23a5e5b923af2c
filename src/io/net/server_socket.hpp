#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <cstddef>
#include <memory>
#include <string>
#include <tuple>

#include "io/net/loop.hpp"
#include "io/net/tls.hpp"

struct ssl_st;

namespace tazuna::net {

// A client's connection as bytes, with TLS or without. OpenSSL works on the socket itself, as
// Asio's TLS stream cannot be read or written without waiting.
class ServerSocket {
 public:
  using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, Executor>;
  using ErrorCode = boost::system::error_code;

  ServerSocket(Socket socket, const Tls& tls);

  // These two never wait. After `would_block`, try again once until_ready() returns.
  std::size_t read_now(boost::asio::mutable_buffer buffer, ErrorCode& error);
  std::size_t write_now(boost::asio::const_buffer buffer, ErrorCode& error);
  Task<std::tuple<ErrorCode>> until_ready();

  Task<std::tuple<ErrorCode, std::size_t>> read_some(boost::asio::mutable_buffer buffer);
  void close();

  Socket& socket() { return socket_; }
  std::string peer() const;

 private:
  struct Free {
    void operator()(ssl_st* session) const;
  };

  Task<std::tuple<ErrorCode, std::size_t>> read_secure(boost::asio::mutable_buffer buffer);
  ErrorCode outcome(int result);

  Socket socket_;
  std::unique_ptr<ssl_st, Free> session_;
  Socket::wait_type blocked_on_ = Socket::wait_write;
};

}  // namespace tazuna::net
