#include "app/admin/admin.hpp"

#include <fmt/core.h>

#include "app/admin/page.hpp"
#include "gateway/api/http.hpp"
#include "gateway/api/operations.hpp"

namespace tazuna {
namespace {

const std::vector<Operation<AdminResult(AdminCall&)>>& operations() {
  static const std::vector<std::string> filters = {
      "since",  "period",      "user",   "end_user",    "team",   "event", "model",
      "status", "thought_end", "search", "slower_than", "before", "limit"};
  static const std::vector<Operation<AdminResult(AdminCall&)>> all = {
      {"GET", "/metrics", get_metrics},
      {"GET", "/api/gateway", get_gateway},
      {"GET", "/api/now", get_now, {"user", "team", "priority", "search"}},
      {"POST", "/api/turns/*/cancel", cancel_turn},
      {"POST", "/api/engines/*/drain", drain_engine},
      {"POST", "/api/engines/*/resume", resume_engine},
      {"GET", "/api/users", get_users, {"since", "team", "by"}},
      {"GET", "/api/teams", get_teams, {"since"}},
      {"GET", "/api/users/*/thinking", get_thinking, {"since", "end_user"}},
      {"GET", "/api/history", get_history, {"since", "user", "end_user", "team"}},
      {"GET", "/api/savings", get_savings, {"since", "user", "end_user", "team"}},
      {"GET", "/api/requests", get_requests, filters},
      {"GET", "/api/requests.csv", export_requests, filters},
      {"GET", "/api/requests/*", get_request},
      {"GET", "/api/requests/*/text", get_request_text},
      {"GET", "/api/batches", get_all_batches},
      {"POST", "/api/batches/*/cancel", cancel_any_batch},
      {"GET", "/api/keys", get_keys},
      {"POST", "/api/keys", post_key},
      {"PATCH", "/api/keys/*", patch_key},
      {"DELETE", "/api/keys/*", delete_key},
  };
  return all;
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
  if (!has_path(operations(), exchange.path())) {
    co_return std::unexpected(
        Error{ErrorCode::not_found,
              "Unknown path. docs/admin-api.yaml lists them, and the dashboard is at /."});
  }
  AdminCall call{gateway_, store_, reports_, exchange, {}, {}, *is_read_only};
  const auto found = find_operation(operations(), exchange, call.subject, call.query);
  if (!found) co_return std::unexpected(found.error());

  const auto& operation = **found;
  if (*is_read_only && (operation.method != "GET" || operation.run == get_request_text)) {
    gateway_.auth_failures().record(exchange, "admin", "read_only");
    co_return std::unexpected(
        Error{ErrorCode::route_denied,
              "admin.read_key changes nothing, and reads no user's text. Use admin.key."});
  }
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
