#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <functional>
#include <string>
#include <string_view>

#include "io/net/loop.hpp"

namespace tazuna::net {

inline constexpr std::size_t max_head_bytes = std::size_t{64} << 10;
inline constexpr std::size_t max_body_bytes = std::size_t{32} << 20;

enum class BodyFault : std::uint8_t { too_large, no_room, malformed, client_left };

// One HTTP request and its reply, as a handler sees them. It keeps Beast out of every header.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  // Empty if the request's head is not HTTP, or is too large.
  virtual std::string_view method() const = 0;
  virtual std::string_view path() const = 0;
  virtual std::string_view query() const = 0;
  virtual std::string peer() const = 0;
  virtual std::string_view header(std::string_view name) const = 0;
  // A body that is never asked for is never buffered. `has_room` is told its size as it grows.
  virtual Task<std::expected<std::string, BodyFault>> read_body(
      std::function<bool(std::size_t)> has_room) = 0;

  // In place of that, for a body of any size: its next bytes, or nothing at its end.
  virtual Task<std::expected<std::string, BodyFault>> read_piece() = 0;

  // Calls `on_leave` as soon as the client hangs up, until unwatch(). If it has, then at once.
  virtual void watch(std::function<void()> on_leave) = 0;
  virtual void unwatch() = 0;

  // The value must hold no line break.
  virtual void add_header(std::string_view name, std::string_view value) = 0;
  // These return whether the client is still there.
  virtual Task<bool> send(int status, std::string_view type, std::string body) = 0;
  Task<bool> send_json(int status, std::string body) {
    return send(status, "application/json", std::move(body));
  }
  // The first call commits a 200. `events` must not be empty: an empty chunk ends the reply.
  virtual Task<bool> send_events(std::string_view type, std::string events, bool last) = 0;
  // For a reply that has begun and cannot be finished.
  virtual void hang_up() = 0;
};

using Handler = std::function<Task<>(Exchange&)>;

}  // namespace tazuna::net
