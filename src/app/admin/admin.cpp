#include "app/admin/admin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "app/admin/page.hpp"
#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "gateway/api/http.hpp"

namespace tazuna {
namespace {

struct Operation {
  std::string_view method;
  std::string_view path;
  AdminResult (*run)(AdminCall& call);
  std::vector<std::string> parameters = {};
};

const std::vector<Operation>& operations() {
  static const std::vector<std::string> filters = {"since",       "user",        "model",
                                                   "status",      "thought_end", "search",
                                                   "slower_than", "before",      "limit"};
  static const std::vector<Operation> all = {
      {"GET", "/metrics", get_metrics},
      {"GET", "/api/gateway", get_gateway},
      {"GET", "/api/now", get_now},
      {"POST", "/api/turns/*/cancel", cancel_turn},
      {"POST", "/api/engines/*/drain", drain_engine},
      {"POST", "/api/engines/*/resume", resume_engine},
      {"GET", "/api/users", get_users, {"since"}},
      {"GET", "/api/users/*/thinking", get_thinking, {"since"}},
      {"GET", "/api/history", get_history, {"since", "user"}},
      {"GET", "/api/savings", get_savings, {"since", "user"}},
      {"GET", "/api/requests", get_requests, filters},
      {"GET", "/api/requests.csv", export_requests, filters},
      {"GET", "/api/requests/*", get_request},
      {"GET", "/api/requests/*/text", get_request_text},
      {"GET", "/api/keys", get_keys},
      {"POST", "/api/keys", post_key},
      {"DELETE", "/api/keys/*", delete_key},
  };
  return all;
}

// What stands for the *, if the path fits.
std::optional<std::string> match_path(std::string_view route, std::string_view path) {
  const std::size_t star = route.find('*');
  if (star == std::string_view::npos) return route == path ? std::optional("") : std::nullopt;
  if (path.size() < route.size() || !path.starts_with(route.substr(0, star)) ||
      !path.ends_with(route.substr(star + 1))) {
    return std::nullopt;
  }
  const std::string_view subject = path.substr(star, path.size() - route.size() + 1);
  return subject.contains('/') ? std::nullopt : std::optional(percent_decode(subject));
}

Result<const Operation*> find_operation(net::Exchange& exchange) {
  const std::string_view method = exchange.method() == "HEAD" ? "GET" : exchange.method();
  std::string allowed;
  for (const Operation& operation : operations()) {
    if (!match_path(operation.path, exchange.path())) continue;
    if (operation.method == method) return &operation;
    allowed.append(allowed.empty() ? "" : ", ").append(operation.method);
  }
  if (!allowed.empty()) return std::unexpected(check_method(exchange, allowed).value());
  return std::unexpected(
      Error{ErrorCode::not_found,
            "Unknown path. docs/admin-api.yaml lists them, and the dashboard is at /."});
}

// A misspelt filter would quietly give more than was asked for.
Result<ByName<std::string>> read_query(std::string query, const std::vector<std::string>& known) {
  static const Pattern pair("[^&]+");
  std::ranges::replace(query, '+', ' ');
  ByName<std::string> values;
  if (known.empty()) return values;
  for (const Span span : pair.find_all(query)) {
    const std::string_view text = span.of(query);
    const std::size_t equals = std::min(text.find('='), text.size());
    const std::string name = percent_decode(text.substr(0, equals));
    if (!contains(known, name)) {
      return std::unexpected(invalid_field(
          "query", fmt::format("{} is unknown; {}", in_quotes(name), suggest(name, known))));
    }
    values[name] = percent_decode(text.substr(std::min(equals + 1, text.size())));
  }
  return values;
}

}  // namespace

Error store_failed(std::string_view cause) {
  return {ErrorCode::internal_error,
          fmt::format("Cannot use the store ({}). Check its disk.", cause)};
}

net::Task<> Admin::handle(net::Exchange& exchange) {
  assign_request_id(exchange);
  exchange.add_header("Cache-Control", "no-store");
  exchange.add_header("X-Content-Type-Options", "nosniff");
  auto reply = co_await route(exchange);
  co_await (reply ? exchange.send(200, reply->type, std::move(reply->body))
                  : send_error(exchange, reply.error()));
}

AdminResult Admin::route(net::Exchange& exchange) {
  if (exchange.path() == "/") {
    if (auto wrong_method = check_method(exchange, "GET")) co_return std::unexpected(*wrong_method);
    co_return AdminReply{dashboard_page(exchange), "text/html; charset=utf-8"};
  }
  const auto is_read_only = identify(exchange);
  if (!is_read_only) co_return std::unexpected(is_read_only.error());
  const auto found = find_operation(exchange);
  if (!found) co_return std::unexpected(found.error());

  const Operation& operation = **found;
  if (*is_read_only && (operation.method != "GET" || operation.run == get_request_text)) {
    gateway_.auth_failures().record(exchange, "admin", "read_only");
    co_return std::unexpected(
        Error{ErrorCode::route_denied,
              "admin.read_key changes nothing, and reads no user's text. Use admin.key."});
  }
  auto query = read_query(std::string(exchange.query()), operation.parameters);
  if (!query) co_return std::unexpected(query.error());
  AdminCall call{gateway_,
                 store_,
                 reports_,
                 exchange,
                 *match_path(operation.path, exchange.path()),
                 *std::move(query),
                 *is_read_only};
  co_return co_await operation.run(call);
}

Result<bool> Admin::identify(const net::Exchange& exchange) {
  const std::string_view secret = bearer_token(exchange);
  if (const auto& admin = gateway_.settings()->admin; admin && !secret.empty()) {
    if (hash_key(secret) == hash_key(admin->key)) return false;
    if (hash_key(secret) == hash_key(admin->read_key)) return true;
  }
  gateway_.auth_failures().record(exchange, "admin", secret.empty() ? "missing" : "unknown");
  return std::unexpected(
      Error{ErrorCode::invalid_api_key,
            "The admin key is missing or wrong. Send admin.key as `Authorization: Bearer KEY`."});
}

}  // namespace tazuna
