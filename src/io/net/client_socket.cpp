#include "io/net/client_socket.hpp"

#include <array>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <optional>

#include "io/net/as_result.hpp"

namespace tazuna::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Socket = asio::basic_stream_socket<asio::generic::stream_protocol, Executor>;

struct LookUp {
  tcp::resolver resolver;
  Signal over;
  ClientSocket::ErrorCode error = asio::error::operation_aborted;
  tcp::resolver::results_type entries = {};
};

}  // namespace

Destination::Destination(EngineUrl engine_url) : url(std::move(engine_url)) {
  if (url.scheme != EngineUrl::Scheme::https) return;
  tls = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
  tls->set_default_verify_paths();
  tls->set_verify_mode(asio::ssl::verify_peer);
}

struct ClientSocket::State {
  Task<ErrorCode> connect(Socket::endpoint_type endpoint) {
    if (closed) co_return asio::error::operation_aborted;
    ErrorCode error;
    std::ignore = socket.close(error);  // It may be open from another of the host's addresses.
    std::tie(error) = co_await socket.async_connect(endpoint, as_result);
    co_return error;
  }

  Task<ErrorCode> connect(HostPort server) {
    ErrorCode error;
    if (const auto address = asio::ip::make_address(server.host, error); !error) {
      co_return co_await connect(tcp::endpoint(address, server.port));
    }
    // A look-up cannot be cancelled, so after close() it goes on with nobody waiting for it.
    look_up = std::make_shared<LookUp>(tcp::resolver(loop), Signal(loop));
    look_up->resolver.async_resolve(
        server.host, std::to_string(server.port),
        [it = look_up](ErrorCode failure, tcp::resolver::results_type entries) {
          it->error = failure;
          it->entries = std::move(entries);
          it->over.notify();
        });
    co_await look_up->over.wait();
    error = look_up->error;
    for (const auto& entry : look_up->entries) {
      error = co_await connect(entry.endpoint());
      if (!error) break;
    }
    co_return error;
  }

  Task<ErrorCode> shake_hands(asio::ssl::context* context, std::string host) {
    tls.emplace(socket, *context);
    tls->set_verify_callback(asio::ssl::host_name_verification(host));
    SSL_set_tlsext_host_name(tls->native_handle(), host.data());
    co_return std::get<0>(co_await tls->async_handshake(asio::ssl::stream_base::client, as_result));
  }

  Loop& loop;
  Socket socket;
  std::shared_ptr<LookUp> look_up = {};
  std::optional<asio::ssl::stream<Socket&>> tls = {};
  bool closed = false;
};

ClientSocket::ClientSocket(Loop& loop) : state_(std::make_unique<State>(loop, Socket(loop))) {}

ClientSocket::~ClientSocket() = default;

Task<ClientSocket::ErrorCode> ClientSocket::connect(const Destination& destination) {
  const EngineUrl& url = destination.url;
  if (url.scheme == EngineUrl::Scheme::unix_socket) {
    if (url.socket_path.size() >= sizeof(sockaddr_un::sun_path)) {
      co_return asio::error::name_too_long;
    }
    co_return co_await state_->connect(asio::local::stream_protocol::endpoint(url.socket_path));
  }
  ErrorCode error = co_await state_->connect(url.server);
  if (!error) std::ignore = state_->socket.set_option(tcp::no_delay(true), error);
  if (!error && destination.tls) {
    error = co_await state_->shake_hands(destination.tls.get(), url.server.host);
  }
  co_return error;
}

Task<std::tuple<ClientSocket::ErrorCode, std::size_t>> ClientSocket::write(std::string_view head,
                                                                           std::string_view body) {
  const std::array<asio::const_buffer, 2> buffers = {asio::buffer(head), asio::buffer(body)};
  // Asio would go through the loop after each 64 KiB.
  const auto all_at_once = [](ErrorCode error, std::size_t) { return error ? 0 : SIZE_MAX; };
  if (state_->tls) return asio::async_write(*state_->tls, buffers, as_result);
  return asio::async_write(state_->socket, buffers, all_at_once, as_result);
}

Task<std::tuple<ClientSocket::ErrorCode, std::size_t>> ClientSocket::read_some(
    asio::mutable_buffer buffer) {
  if (state_->tls) return state_->tls->async_read_some(buffer, as_result);
  return state_->socket.async_read_some(buffer, as_result);
}

void ClientSocket::close() {
  state_->closed = true;
  if (state_->look_up) state_->look_up->over.notify();
  ErrorCode ignored;
  std::ignore = state_->socket.close(ignored);
}

}  // namespace tazuna::net
