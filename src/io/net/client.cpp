#include "io/net/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <optional>
#include <vector>

#include "io/net/client_socket.hpp"

namespace tazuna::net {
namespace {

namespace http = boost::beast::http;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr std::size_t max_idle_connections = 256;
constexpr std::size_t max_reply_head_bytes = std::size_t{64} << 10;
constexpr std::uint64_t max_reply_bytes = std::uint64_t{1} << 30;
constexpr std::size_t min_read_bytes = std::size_t{1} << 10;
constexpr std::size_t max_read_bytes = std::size_t{16} << 10;
constexpr Duration max_connect_time = 5s;
constexpr Duration max_idle_time = 60s;  // Firewalls forget older ones without a word.
constexpr Duration max_finish_time = 200ms;

// A connection, and the reply that is being read from it.
struct PooledConnection {
  explicit PooledConnection(Loop& loop) : socket(loop) {}

  void begin_reply() {
    parser.emplace();
    parser->header_limit(max_reply_head_bytes);
    parser->body_limit(max_reply_bytes);
    parser->eager(true);
  }

  auto read_some() { return socket.read_some(unread.prepare(read_bytes)); }

  // Parses all that it can of what was read.
  error_code advance(std::tuple<error_code, std::size_t> read) {
    auto [error, size] = read;
    unread.commit(size);
    if (size == read_bytes) read_bytes = std::min(2 * read_bytes, max_read_bytes);
    if (error == boost::asio::error::eof && parser->is_header_done()) {
      parser->put_eof(error);
      return error;
    }
    while (!error && unread.size() > 0 && !parser->is_done()) {
      unread.consume(parser->put(unread.data(), error));
    }
    const bool incomplete =
        error == http::error::need_more && unread.size() <= max_reply_head_bytes;
    return incomplete ? error_code() : error;
  }

  ClientSocket socket;
  boost::beast::flat_buffer unread;
  std::size_t read_bytes = min_read_bytes;  // Grows as reads fill it. A slow stream needs little.
  std::optional<http::response_parser<http::string_body>> parser;
  SteadyClock::time_point idle_since;
};

// What a pool shares with its clients.
struct PoolState {
  std::unique_ptr<PooledConnection> take_idle() {
    const auto is_fresh = [now = SteadyClock::now()](const auto& it) {
      return now - it->idle_since <= max_idle_time;
    };
    idle.erase(idle.begin(), std::ranges::find_if(idle, is_fresh));
    if (idle.empty()) return nullptr;
    auto connection = std::move(idle.back());
    idle.pop_back();
    return connection;
  }

  void offer(std::unique_ptr<PooledConnection> connection) {
    const auto& reply = *connection->parser;
    if (reply.is_done() && reply.keep_alive() && connection->unread.size() == 0 &&
        idle.size() < max_idle_connections) {
      connection->idle_since = SteadyClock::now();
      idle.push_back(std::move(connection));
    }
  }

  Loop& loop;
  Destination destination;
  std::string prefix;
  std::string headers;
  std::vector<std::unique_ptr<PooledConnection>> idle = {};
};

class HttpClient final : public Client {
 public:
  HttpClient(std::shared_ptr<PoolState> pool, Duration timeout, std::string headers)
      : pool_(std::move(pool)),
        timeout_(timeout),
        headers_(std::move(headers)),
        deadline_(pool_->loop, [this] { interrupt(Fault::Kind::stalled); }) {}

  Task<std::expected<int, Fault>> send(std::string path, std::string body) override {
    const std::string head =
        body.empty()
            ? fmt::format("GET {}{} HTTP/1.1\r\n{}{}\r\n", pool_->prefix, path, pool_->headers,
                          headers_)
            : fmt::format(
                  "POST {}{} HTTP/1.1\r\n{}{}{}"
                  "Content-Length: {}\r\n\r\n",
                  pool_->prefix, path, pool_->headers, headers_,
                  headers_.starts_with("Content-Type:") ? "" : "Content-Type: application/json\r\n",
                  body.size());
    if (interrupted_ == Fault::Kind::hung_up) co_return fault({});
    interrupted_.reset();
    late_error_ = {};

    // The server may have closed an idle connection just now. That is worth one more try, unseen.
    connection_ = pool_->take_idle();
    if (connection_) {
      const error_code error = co_await exchange(head, body);
      if (!error) co_return connection_->parser->get().result_int();
      if (interrupted_ || connection_->parser->got_some()) co_return fault(error);
    }
    connection_ = std::make_unique<PooledConnection>(pool_->loop);
    deadline_.set(std::min(max_connect_time, timeout_));
    if (const error_code error = co_await connection_->socket.connect(pool_->destination);
        error || interrupted_) {
      if (interrupted_ == Fault::Kind::hung_up) co_return fault(error);
      co_return std::unexpected(
          Fault{Fault::Kind::unreachable, interrupted_ ? "connecting timed out" : error.message()});
    }
    if (const error_code error = co_await exchange(head, body)) co_return fault(error);
    co_return connection_->parser->get().result_int();
  }

  Task<std::expected<std::string, Fault>> read() override {
    auto& reply = *connection_->parser;
    while (reply.get().body().empty() && !reply.is_done()) {
      if (late_error_ || interrupted_) co_return fault(late_error_);
      deadline_.set(timeout_);
      late_error_ = connection_->advance(co_await connection_->read_some());
    }
    co_return std::exchange(reply.get().body(), {});
  }

  void finish() override {
    deadline_.clear();
    if (!connection_ || interrupted_) return;
    if (connection_->parser->is_done()) {
      pool_->offer(std::move(connection_));
    } else {
      spawn(pool_->loop, await_end(pool_, std::move(connection_)));
    }
  }

  void hang_up() override { interrupt(Fault::Kind::hung_up); }

 private:
  void interrupt(Fault::Kind why) {
    if (interrupted_ != Fault::Kind::hung_up) interrupted_ = why;
    if (connection_) connection_->socket.close();
  }

  Task<error_code> exchange(std::string_view head, std::string_view body) {
    connection_->begin_reply();
    deadline_.set(timeout_);
    error_code error = std::get<0>(co_await connection_->socket.write(head, body));
    while (!error && !connection_->parser->is_header_done()) {
      error = connection_->advance(co_await connection_->read_some());
    }
    if (!connection_->parser->is_header_done()) co_return error;
    late_error_ = error;
    co_return error_code();
  }

  std::unexpected<Fault> fault(error_code error) const {
    return std::unexpected(Fault{interrupted_.value_or(Fault::Kind::broken),
                                 interrupted_ ? "no reply in time" : error.message()});
  }

  static Task<> await_end(std::shared_ptr<PoolState> pool,
                          std::unique_ptr<PooledConnection> connection) {
    Alarm deadline(pool->loop, [&] { connection->socket.close(); });
    deadline.set(max_finish_time);
    while (!connection->parser->is_done()) {
      if (connection->advance(co_await connection->read_some())) co_return;
    }
    pool->offer(std::move(connection));
  }

  std::shared_ptr<PoolState> pool_;
  Duration timeout_;
  std::string headers_;
  Alarm deadline_;
  std::unique_ptr<PooledConnection> connection_;
  std::optional<Fault::Kind> interrupted_;
  error_code late_error_;  // kept until the text that came before it has been read
};

class HttpPool final : public Pool {
 public:
  explicit HttpPool(std::shared_ptr<PoolState> state) : state_(std::move(state)) {}

  std::unique_ptr<Client> client(Duration timeout, std::string headers) override {
    return std::make_unique<HttpClient>(state_, timeout, std::move(headers));
  }

 private:
  std::shared_ptr<PoolState> state_;
};

}  // namespace

std::unique_ptr<Pool> http_pool(Loop& loop, const EngineUrl& url, const std::string& key) {
  const bool local = url.scheme == EngineUrl::Scheme::unix_socket;
  std::string headers = fmt::format("Host: {}\r\nUser-Agent: tazuna\r\n",
                                    local ? "localhost" : to_string(url.server));
  if (!key.empty()) headers += fmt::format("Authorization: Bearer {}\r\n", key);
  return std::make_unique<HttpPool>(
      std::make_shared<PoolState>(loop, Destination(url), url.prefix, std::move(headers)));
}

}  // namespace tazuna::net
