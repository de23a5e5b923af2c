#include <fmt/core.h>

#include <exception>

#include "core/policy/planner.hpp"
#include "gateway/api/http.hpp"
#include "gateway/api/operations.hpp"
#include "gateway/api/user_call.hpp"
#include "gateway/pipeline/internal_error.hpp"

namespace tazuna {
namespace {

const std::vector<Operation<UserResult(UserCall&)>>& user_operations() {
  static const std::vector<Operation<UserResult(UserCall&)>> all = {
      {"POST", "/v1/files", post_file},
      {"GET", "/v1/files", get_files, {"after", "limit", "order", "purpose"}},
      {"GET", "/v1/files/*", get_file},
      {"DELETE", "/v1/files/*", delete_file},
      {"GET", "/v1/files/*/content", get_file_content},
      {"POST", "/v1/batches", post_batch},
      {"GET", "/v1/batches", get_batches, {"after", "limit"}},
      {"GET", "/v1/batches/*", get_batch},
      {"POST", "/v1/batches/*/cancel", post_batch_cancel},
      {"GET", "/v1/responses/*", get_response},
      {"DELETE", "/v1/responses/*", delete_response},
      {"POST", "/v1/responses/*/cancel", post_response_cancel},
      {"GET", "/v1/usage", get_usage},
  };
  return all;
}

UserResult run_operation(UserCall& call) {
  const auto found = find_operation(user_operations(), call.exchange, call.subject, call.query);
  if (!found) co_return std::unexpected(found.error());
  const Route route = (*found)->path.starts_with("/v1/responses") ? Route::chat : Route::batches;
  if (auto refusal =
          (*found)->run == get_usage ? std::nullopt : check_route(call.profile(), route)) {
    co_return std::unexpected(*std::move(refusal));
  }
  try {
    co_return co_await (*found)->run(call);
  } catch (const std::exception& cause) {
    co_return std::unexpected(report_internal_error(cause));
  }
}

}  // namespace

bool is_user_route(std::string_view path) {
  return has_path(user_operations(), path);
}

net::Task<> answer_user_call(UserCall call) {
  Result<std::string> body = co_await run_operation(call);
  if (!body) {
    co_await send_error(call.exchange, body.error());
  } else if (!body->empty()) {
    co_await call.exchange.send_json(200, *std::move(body));
  }
}

Result<Page> page_of(const UserCall& call, std::int64_t usual_limit, std::int64_t max_limit) {
  ByName<std::string> query = call.query;
  const std::int64_t limit = query["limit"].empty() ? usual_limit : number_in(query["limit"]);
  if (limit < 1 || limit > max_limit) {
    return std::unexpected(
        invalid_field("limit", fmt::format("must be a whole number from 1 to {}", max_limit)));
  }
  const std::string& order = query["order"];
  if (!order.empty() && order != "asc" && order != "desc") {
    return std::unexpected(invalid_field("order", "must be asc or desc"));
  }
  return Page{query["after"], static_cast<std::size_t>(limit), order == "asc"};
}

}  // namespace tazuna
