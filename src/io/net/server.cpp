#include "io/net/server.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include "io/net/as_result.hpp"
#include "io/net/connections.hpp"

namespace tazuna::net {

using boost::asio::ip::tcp;

struct Server::State {
  using Acceptor = boost::asio::basic_socket_acceptor<tcp, Executor>;
  static constexpr Duration accept_pause = std::chrono::milliseconds(50);

  Loop& loop;
  Acceptor acceptor;
  Connections connections;

  Task<> accept() {
    boost::asio::steady_timer pause(loop);
    while (acceptor.is_open()) {
      auto [error, socket] = co_await acceptor.async_accept(as_result);
      if (!acceptor.is_open()) break;
      if (error) {  // Out of descriptors: wait, don't spin.
        connections.make_room();
        pause.expires_after(accept_pause);
        co_await pause.async_wait(as_result);
      } else {
        connections.take(std::move(socket));
      }
    }
  }
};

std::expected<Server, std::string> Server::listen(Loop& loop, const HostPort& address,
                                                  std::size_t max_connections) {
  try {
    const tcp::endpoint endpoint =
        *tcp::resolver(loop)
             .resolve(address.host, std::to_string(address.port), tcp::resolver::passive)
             .begin();
    return Server(std::make_unique<State>(loop, State::Acceptor(loop, endpoint),
                                          Connections(loop, max_connections)));
  } catch (const boost::system::system_error& error) {
    return std::unexpected(error.code().message());
  }
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}
Server::Server(Server&& other) noexcept = default;
Server& Server::operator=(Server&& other) noexcept = default;
Server::~Server() = default;

HostPort Server::address() const {
  const tcp::endpoint endpoint = state_->acceptor.local_endpoint();
  return {endpoint.address().to_string(), endpoint.port()};
}

void Server::start(Handler handler) {
  state_->connections.use_handler(std::move(handler));
  spawn(state_->loop, state_->accept());
}

void Server::use_tls(Tls tls) {
  state_->connections.use_tls(std::move(tls));
}

void Server::stop() {
  boost::system::error_code ignored;
  std::ignore = state_->acceptor.close(ignored);
  state_->connections.stop();
}

void Server::close_connections() {
  state_->connections.close();
}

}  // namespace tazuna::net
