#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

namespace tazuna {

inline constexpr std::size_t max_socket_path_bytes = 107;  // the size of sockaddr_un's field

struct HostPort {
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const HostPort&) const = default;
};

struct EngineUrl {
  enum class Scheme : std::uint8_t { http, https, unix_socket };
  Scheme scheme = Scheme::http;
  HostPort server = {};
  std::string socket_path = {};
  std::string prefix = {};  // of every path, less any final /v1

  bool operator==(const EngineUrl&) const = default;
};

// An error says what is allowed. It never repeats the text, which may hold a password.
std::expected<HostPort, std::string> parse_listen_address(std::string_view text);
std::expected<EngineUrl, std::string> parse_engine_url(std::string_view text);
std::expected<std::string, std::string> parse_store(const std::string& text);
std::expected<std::string, std::string> parse_header_name(const std::string& text);

// PostgreSQL's, which several gateways can use at once.
bool is_shared_store(std::string_view place);
// For messages: a URL less its user, password and options.
std::string store_name(const std::string& place);

std::string to_string(const HostPort& address);

}  // namespace tazuna
