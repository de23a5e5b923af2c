#include "formats/config/address.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

// Boost.URL 1.81 refuses a name that begins like an IPv4 address, such as 10.0.0.5.example.com.
std::optional<HostPort> parse_host_port(std::string_view text,
                                        std::optional<std::int64_t> default_port) {
  std::optional<std::int64_t> port = default_port;
  if (const auto colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    port = parse_integer(text.substr(colon + 1));
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  if (bracketed) text = text.substr(1, text.size() - 2);
  const bool host_valid = !text.empty() && std::ranges::all_of(lowercase(text), [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '_' ||
           (bracketed && c == ':');
  });
  if (!host_valid || !port || *port < 0 || *port > UINT16_MAX) return std::nullopt;
  return HostPort{std::string(text), static_cast<std::uint16_t>(*port)};
}

std::string_view without_v1(std::string_view path) {
  return without_suffix(trim_end(path, "/"), "/v1");
}

std::expected<EngineUrl, std::string> parse_socket_url(std::string_view path) {
  if (path.starts_with("///")) path.remove_prefix(2);
  path = trim_end(without_v1(path), ":");
  if (path.empty() || path.size() > max_socket_path_bytes) {
    return std::unexpected(
        fmt::format("must name a socket of at most {} bytes, as in unix:/run/vllm.sock",
                    max_socket_path_bytes));
  }
  return EngineUrl{.scheme = EngineUrl::Scheme::unix_socket, .socket_path = std::string(path)};
}

}  // namespace

std::expected<HostPort, std::string> parse_listen_address(std::string_view text) {
  if (auto address = parse_host_port(text, std::nullopt)) return *address;
  return std::unexpected("must be HOST:PORT with a port up to 65535, as in 127.0.0.1:8700");
}

std::expected<EngineUrl, std::string> parse_engine_url(std::string_view text) {
  const std::string lower = lowercase(text);
  if (lower.starts_with("unix:")) return parse_socket_url(text.substr(5));
  const bool tls = lower.starts_with("https://");
  if (!tls && !lower.starts_with("http://")) {
    return std::unexpected(
        "must start with http://, https:// or unix:, as in http://127.0.0.1:8000");
  }
  text.remove_prefix(tls ? 8 : 7);
  if (text.find_first_of("@?# \t\r\n") != std::string_view::npos) {
    return std::unexpected("must hold no password, query or space; the engine's key is set apart");
  }
  const auto slash = std::min(text.find('/'), text.size());
  const auto server = parse_host_port(text.substr(0, slash), tls ? 443 : 80);
  if (!server || server->port == 0) {
    return std::unexpected("must have a host, and a port from 1 to 65535 if any");
  }
  return EngineUrl{.scheme = tls ? EngineUrl::Scheme::https : EngineUrl::Scheme::http,
                   .server = *server,
                   .prefix = std::string(without_v1(text.substr(slash)))};
}

std::expected<std::string, std::string> parse_header_name(const std::string& text) {
  static const Pattern name(R"(\A[\w.-]+\z)");
  if (name.found_in(text)) return text;
  return std::unexpected("must be a header's name, of letters, digits and hyphens, as in X-User");
}

std::string to_string(const HostPort& address) {
  if (address.host.contains(':')) return fmt::format("[{}]:{}", address.host, address.port);
  return fmt::format("{}:{}", address.host, address.port);
}

// A password that was taken for a host or a path would be printed as one.
std::expected<std::string, std::string> parse_store(const std::string& text) {
  static const Pattern url(
      R"(\A\w+://(?:[^@/?]*@)?(?:(?:\[[^\]@]*\]|[^@/?:,]*)(?::\d*)?,?)*(?:/[^@?]*)?(?:\?[^@]*)?\z)");
  static const Pattern no_path(R"(://|\Apostgres\S*:|password\s*=)");
  if (is_shared_store(text) && !url.found_in(text)) {
    return std::unexpected("is not a valid URL; percent-encode any @, / or ? in its password");
  }
  if (is_shared_store(text) || !no_path.found_in(text)) return text;
  return std::unexpected(
      "must be the path of a SQLite file, as in ./tazuna.db, or a postgresql:// URL");
}

bool is_shared_store(std::string_view place) {
  return place.starts_with("postgresql://") || place.starts_with("postgres://");
}

std::string store_name(const std::string& place) {
  static const Pattern user("(?s)//[^?]*@");
  if (!is_shared_store(place)) return place;
  const std::string name = user.replace_all(place, "//");
  return name.substr(0, name.find('?'));
}

}  // namespace tazuna
