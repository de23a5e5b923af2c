#include "io/net/server_socket.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "io/net/as_result.hpp"

namespace tazuna::net {
namespace {

namespace asio = boost::asio;

constexpr std::string_view use_https =
    "HTTP/1.1 400 Bad Request\r\nContent-Length: 50\r\nConnection: close\r\n\r\n"
    "This port speaks TLS. Start the URL with https://\n";

}  // namespace

void ServerSocket::Free::operator()(ssl_st* session) const {
  SSL_free(session);
}

ServerSocket::ServerSocket(Socket socket, const Tls& tls) : socket_(std::move(socket)) {
  ErrorCode ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  std::ignore = socket_.non_blocking(true, ignored);
  if (!tls) return;
  session_.reset(SSL_new(tls.get()));
  if (session_ && SSL_set_fd(session_.get(), socket_.native_handle()) == 1) {
    SSL_set_accept_state(session_.get());  // The first read shakes hands.
  } else {
    close();
  }
}

std::size_t ServerSocket::read_now(asio::mutable_buffer buffer, ErrorCode& error) {
  // Once closed, the descriptor that OpenSSL holds may be another connection's.
  if (!session_ || !socket_.is_open()) return socket_.read_some(buffer, error);
  std::size_t size = 0;
  ERR_clear_error();
  error = outcome(SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &size));
  return size;
}

std::size_t ServerSocket::write_now(asio::const_buffer buffer, ErrorCode& error) {
  if (!session_ || !socket_.is_open()) return socket_.write_some(buffer, error);
  std::size_t size = 0;
  ERR_clear_error();
  error = outcome(SSL_write_ex(session_.get(), buffer.data(), buffer.size(), &size));
  return size;
}

ServerSocket::ErrorCode ServerSocket::outcome(int result) {
  const int why = SSL_get_error(session_.get(), result);
  if (why == SSL_ERROR_NONE) return {};
  if (why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE) {
    blocked_on_ = why == SSL_ERROR_WANT_READ ? Socket::wait_read : Socket::wait_write;
    return asio::error::would_block;
  }
  if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST) {
    ErrorCode ignored;
    socket_.write_some(asio::buffer(use_https), ignored);
  }
  ERR_clear_error();
  SSL_set_quiet_shutdown(session_.get(), 1);
  return asio::error::eof;
}

Task<std::tuple<ServerSocket::ErrorCode>> ServerSocket::until_ready() {
  return socket_.async_wait(blocked_on_, as_result);
}

Task<std::tuple<ServerSocket::ErrorCode, std::size_t>> ServerSocket::read_some(
    asio::mutable_buffer buffer) {
  return session_ ? read_secure(buffer) : socket_.async_read_some(buffer, as_result);
}

Task<std::tuple<ServerSocket::ErrorCode, std::size_t>> ServerSocket::read_secure(
    asio::mutable_buffer buffer) {
  ErrorCode error;
  while (!error) {
    const std::size_t size = read_now(buffer, error);
    if (error != asio::error::would_block) co_return std::tuple(error, size);
    std::tie(error) = co_await until_ready();
  }
  co_return std::tuple(error, std::size_t{0});
}

void ServerSocket::close() {
  if (session_ && socket_.is_open()) SSL_shutdown(session_.get());
  ERR_clear_error();
  ErrorCode ignored;
  std::ignore = socket_.close(ignored);
}

std::string ServerSocket::peer() const {
  ErrorCode error;
  const auto endpoint = socket_.remote_endpoint(error);
  return error ? "unknown" : endpoint.address().to_string();
}

}  // namespace tazuna::net
