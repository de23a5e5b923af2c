#include "io/net/connections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <optional>

#include "base/util/text.hpp"
#include "base/wire/json.hpp"
#include "io/net/as_result.hpp"

namespace tazuna::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr std::size_t head_read_bytes = 4096;
constexpr std::size_t body_read_bytes = std::size_t{64} << 10;
constexpr std::size_t body_piece_bytes = std::size_t{256} << 10;
constexpr std::size_t max_pipelined_bytes = std::size_t{64} << 10;
constexpr std::size_t max_bytes_written_at_once = std::size_t{1} << 20;
// Anyone can send a head and not finish it, so those over the usual size share a limit.
constexpr std::size_t max_usual_head_bytes = 4096;
constexpr std::size_t max_large_head_bytes = std::size_t{32} << 20;
constexpr std::size_t bytes_of_a_parsed_line = 64;  // beside its text
constexpr Duration max_head_time = 75s;  // from the end of the reply before, so idle time too
constexpr Duration max_body_time = 5min;
constexpr Duration max_write_stall = 5min;
constexpr Duration max_linger = 5s;
constexpr Duration min_idle_time_to_yield = 1s;
constexpr Duration min_stall_to_yield = 5s;  // of a client that is slow to send or to read

// For a connection that gets no further than this file.
std::string refusal(int status, std::string_view reason, std::string_view message) {
  const std::string body = fmt::format(
      R"({{"error":{{"message":"{}","type":"server_error","param":null,"code":{},"reason":"{}"}}}})",
      message, status, reason);
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\nConnection: "
      "close\r\n\r\n{}",
      status, std::string_view(http::obsolete_reason(static_cast<http::status>(status))),
      body.size(), body);
}

}  // namespace

class Connection final : public Exchange, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Connections& all, ServerSocket::Socket socket)
      : all_(all),
        socket_(std::move(socket), all.tls_),
        deadline_(all.loop_, [this] { time_out(); }) {
    all_.open_.insert(this);
  }
  ~Connection() override {
    all_.count_head(*this, 0);
    all_.open_.erase(this);
  }

  static Task<> serve(std::shared_ptr<Connection> self) {
    while (co_await self->read_head()) {
      co_await self->all_.handler_(*self);
      if (!self->reusable_ || self->all_.is_stopping_) break;
    }
    if (!self->parser_->is_done()) co_await self->linger();
    self->close();
  }

  // With no request in hand.
  std::optional<SteadyClock::time_point> idle_since() const { return idle_since_; }
  // From when a new connection may take its place.
  SteadyClock::time_point yields_at() const {
    if (idle_since_) return *idle_since_ + min_idle_time_to_yield;
    return stalled_since_ ? *stalled_since_ + min_stall_to_yield : SteadyClock::time_point::max();
  }

  void refuse(const std::string& reply) {
    error_code ignored;
    socket_.read_now(unread_.prepare(body_read_bytes), ignored);  // Unread bytes cause a reset.
    socket_.write_now(asio::buffer(reply), ignored);
    close();
  }

  void close() {
    socket_.close();
    reusable_ = false;
    idle_since_.reset();
    stalled_since_.reset();
    if (on_leave_) std::exchange(on_leave_, nullptr)();
  }

  std::string_view method() const override { return method_; }

  std::string_view path() const override {
    const std::string_view target = parser_->get().target();
    return target.substr(0, target.find('?'));
  }

  std::string_view query() const override {
    const std::string_view target = parser_->get().target();
    return target.substr(std::min(path().size() + 1, target.size()));
  }

  std::string peer() const override { return socket_.peer(); }

  std::string_view header(std::string_view name) const override { return parser_->get()[name]; }

  Task<std::expected<std::string, BodyFault>> read_body(
      std::function<bool(std::size_t)> has_room) override {
    if (parser_->content_length().value_or(0) > max_body_bytes) {
      co_return std::unexpected(BodyFault::too_large);
    }
    co_await invite_body();
    parser_->body_limit(max_body_bytes);
    std::string& body = parser_->get().body();
    body.reserve(parser_->content_length().value_or(0) + json_padding);
    bool fits = true;
    auto text = co_await read_until([&] { return !(fits = has_room(body.size())); });
    if (!fits) co_return std::unexpected(BodyFault::no_room);
    co_return text;
  }

  Task<std::expected<std::string, BodyFault>> read_piece() override {
    co_await invite_body();
    co_return co_await read_until(
        [this] { return parser_->get().body().size() >= body_piece_bytes; });
  }

  void hang_up() override { close(); }

  void watch(std::function<void()> on_leave) override {
    on_leave_ = std::move(on_leave);
    look_for_hang_up({});
  }

  void unwatch() override { on_leave_ = nullptr; }

  void add_header(std::string_view name, std::string_view value) override {
    reply_headers_ += fmt::format("{}: {}\r\n", name, value);
  }

  Task<bool> send(int status, std::string_view type, std::string body) override {
    add_header("Content-Type", type);
    add_header("Content-Length", std::to_string(body.size()));
    if (method_ == "HEAD") body.clear();
    if (body.size() <= max_bytes_written_at_once) return write(head(status, true) + body);
    return write_apart(head(status, true), std::move(body));
  }

  Task<bool> send_events(std::string_view type, std::string events, bool last) override {
    const bool chunked = parser_->get().version() > 10;
    std::string bytes;
    if (!std::exchange(streaming_, true)) {
      add_header("Content-Type", type);
      add_header("Cache-Control", "no-cache");
      add_header("X-Accel-Buffering", "no");  // for an nginx in front
      if (chunked) add_header("Transfer-Encoding", "chunked");
      bytes = head(200, chunked);
    }
    bytes += chunked
                 ? fmt::format("{:x}\r\n{}\r\n{}", events.size(), events, last ? "0\r\n\r\n" : "")
                 : events;
    return write(std::move(bytes));
  }

 private:
  Task<> invite_body() {
    if (!std::exchange(has_invited_body_, true) && lowercase(header("Expect")) == "100-continue") {
      co_await write("HTTP/1.1 100 Continue\r\n\r\n");
    }
  }

  // Takes what there is of the body once that is enough, or whole.
  Task<std::expected<std::string, BodyFault>> read_until(auto is_enough) {
    parser_->eager(true);
    deadline_.set(max_body_time);
    stalled_since_ = SteadyClock::now();
    const error_code error =
        co_await parse([&] { return is_enough() || parser_->is_done(); }, body_read_bytes);
    deadline_.clear();
    stalled_since_.reset();
    unread_.shrink_to_fit();
    all_.count_head(*this, 0);
    std::string text = std::exchange(parser_->get().body(), {});
    if (!error) co_return text;
    if (error == http::error::body_limit) co_return std::unexpected(BodyFault::too_large);
    co_return std::unexpected(socket_.socket().is_open() ? BodyFault::malformed
                                                         : BodyFault::client_left);
  }

  void time_out() {
    if (is_reading_ && (parser_->got_some() || unread_.size() > 0)) {
      refuse(refusal(408, "request_timeout", "The request came too slowly. Send it again."));
    } else {
      close();
    }
  }

  // Returns whether there is a request to answer, even a malformed one.
  Task<bool> read_head() {
    parser_.emplace();
    parser_->header_limit(max_head_bytes);
    parser_->body_limit(UINT64_MAX);  // read_body() applies it, once the key has been checked.
    reply_headers_.clear();
    streaming_ = reusable_ = has_invited_body_ = false;
    parsed_head_bytes_ = parsed_head_lines_ = 0;
    if (unread_.capacity() > 2 * head_read_bytes) unread_.shrink_to_fit();
    idle_since_ = SteadyClock::now();
    deadline_.set(max_head_time);
    const error_code error =
        co_await parse([this] { return parser_->is_header_done(); }, head_read_bytes);
    deadline_.clear();
    idle_since_.reset();
    method_ = error ? std::string_view() : std::string_view(parser_->get().method_string());
    co_return socket_.socket().is_open();
  }

  Task<error_code> parse(auto is_enough, std::size_t read_bytes) {
    while (!is_enough()) {
      error_code error = http::error::need_more;
      const bool is_in_head = !parser_->is_header_done();
      const std::size_t parsed = unread_.size() > 0 ? parser_->put(unread_.data(), error) : 0;
      if (is_in_head) count_head(parsed);
      unread_.consume(parsed);
      if (parsed_head_bytes_ > max_head_bytes) co_return http::error::header_limit;
      if (!error) continue;
      if (error != http::error::need_more) co_return error;
      if (unread_.size() > max_head_bytes) co_return http::error::buffer_overflow;
      is_reading_ = true;
      const auto [failed, size] = co_await socket_.read_some(unread_.prepare(read_bytes));
      is_reading_ = false;
      unread_.commit(size);
      if (failed) {
        close();
        co_return failed;
      }
    }
    co_return error_code();
  }

  // `parsed` bytes at the start of `unread_` have just become part of the head.
  void count_head(std::size_t parsed) {
    const std::string_view text(static_cast<const char*>(unread_.data().data()), parsed);
    parsed_head_bytes_ += parsed;
    parsed_head_lines_ += static_cast<std::size_t>(std::ranges::count(text, '\n'));
    const std::size_t unparsed = parser_->is_header_done() ? 0 : unread_.size() - parsed;
    all_.count_head(*this,
                    parsed_head_bytes_ + (parsed_head_lines_ * bytes_of_a_parsed_line) + unparsed);
  }

  // One pending wait for the whole reply is far cheaper than racing each read against it.
  void await_hang_up() {
    watching_ = true;
    socket_.socket().async_wait(tcp::socket::wait_read,
                                [self = shared_from_this()](error_code error) {
                                  self->watching_ = false;
                                  if (self->on_leave_) self->look_for_hang_up(error);
                                });
  }

  void look_for_hang_up(error_code error) {
    std::array<char, head_read_bytes> early;  // NOLINT(*-member-init): an open stream keeps none
    if (!error) {
      const auto read = asio::buffer(early, socket_.read_now(asio::buffer(early), error));
      unread_.commit(asio::buffer_copy(unread_.prepare(read.size()), read));
    }
    if ((error && error != asio::error::would_block) || unread_.size() > max_pipelined_bytes) {
      close();
    } else if (!watching_) {
      await_hang_up();
    }
  }

  std::string head(int status, bool delimited) {
    reusable_ = delimited && parser_->is_done() && parser_->keep_alive() && !all_.is_stopping_;
    const std::string_view reason = http::obsolete_reason(static_cast<http::status>(status));
    return fmt::format("HTTP/1.1 {} {}\r\n{}Connection: {}\r\n\r\n", status, reason, reply_headers_,
                       reusable_ ? "keep-alive" : "close");
  }

  Task<bool> write_apart(std::string first, std::string second) {
    if (!co_await write(std::move(first))) co_return false;
    co_return co_await write(std::move(second));
  }

  Task<bool> write(std::string bytes) {
    // Most writes fit the socket's buffer, and need no trip through the loop.
    for (auto rest = asio::buffer(bytes); rest.size() > 0;) {
      error_code error;
      rest +=
          socket_.write_now({rest.data(), std::min(rest.size(), max_bytes_written_at_once)}, error);
      if (error == asio::error::would_block) {
        deadline_.set(max_write_stall);
        stalled_since_ = SteadyClock::now();
        std::tie(error) = co_await socket_.until_ready();
        stalled_since_.reset();
        deadline_.clear();
      } else if (!error && rest.size() > max_bytes_written_at_once) {
        co_await asio::post(all_.loop_, asio::use_awaitable_t<Executor>());  // Others go between.
      }
      if (error) {
        close();
        co_return false;
      }
    }
    co_return true;
  }

  // Closing with a body unread would reset the connection, and the client would lose the refusal.
  Task<> linger() {
    error_code error;
    std::ignore = socket_.socket().shutdown(tcp::socket::shutdown_send, error);
    idle_since_ = SteadyClock::now();
    deadline_.set(max_linger);
    unread_ = {};
    parser_.emplace();
    all_.count_head(*this, 0);
    static std::array<char, body_read_bytes> discarded;  // One for all, since it is never read.
    while (!error) {
      error = std::get<0>(
          co_await socket_.socket().async_read_some(asio::buffer(discarded), as_result));
    }
  }

  Connections& all_;
  ServerSocket socket_;
  Alarm deadline_;
  boost::beast::flat_buffer unread_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::string_view method_;
  std::string reply_headers_;
  std::function<void()> on_leave_;
  std::optional<SteadyClock::time_point> idle_since_ = SteadyClock::now();
  std::optional<SteadyClock::time_point> stalled_since_;
  std::size_t parsed_head_bytes_ = 0;
  std::size_t parsed_head_lines_ = 0;
  bool is_reading_ = false;
  bool watching_ = false;
  bool streaming_ = false;
  bool has_invited_body_ = false;
  bool reusable_ = false;
};

void Connections::take(ServerSocket::Socket socket) {
  if (open_.size() < max_open_ || make_room()) {
    spawn(loop_, Connection::serve(std::make_shared<Connection>(*this, std::move(socket))));
  } else {
    Connection(*this, std::move(socket))
        .refuse(refusal(503, "too_many_connections",
                        "The gateway has too many connections. Send the request again shortly."));
  }
}

bool Connections::make_room() {
  const auto first = std::ranges::min_element(open_, {}, &Connection::yields_at);
  if (first == open_.end() || (*first)->yields_at() > SteadyClock::now()) return false;
  (*first)->close();
  return true;
}

void Connections::count_head(Connection& connection, std::size_t bytes) {
  const auto known = std::ranges::find(large_heads_, &connection, &LargeHead::connection);
  if (known != large_heads_.end()) {
    large_head_bytes_ -= known->bytes;
    large_heads_.erase(known);
  }
  if (bytes <= max_usual_head_bytes) return;
  large_heads_.push_back({&connection, bytes});
  large_head_bytes_ += bytes;
  while (large_head_bytes_ > max_large_head_bytes) {
    const LargeHead oldest = large_heads_.front();
    large_heads_.erase(large_heads_.begin());
    large_head_bytes_ -= oldest.bytes;
    oldest.connection->close();
  }
}

void Connections::stop() {
  is_stopping_ = true;
  for (Connection* connection : open_) {
    if (connection->idle_since()) connection->close();
  }
}

void Connections::close() {
  for (Connection* connection : open_) connection->close();
}

}  // namespace tazuna::net
