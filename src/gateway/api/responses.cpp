// Responses after their request. One that ran in the background is a batch in the store, and any
// other is among its user's sessions.

#include <fmt/core.h>

#include <utility>

#include "core/policy/planner.hpp"
#include "core/session/stored_responses.hpp"
#include "formats/dialect/batch_api.hpp"
#include "formats/dialect/responses.hpp"
#include "gateway/api/http.hpp"
#include "gateway/api/user_call.hpp"
#include "gateway/pipeline/fit_request.hpp"

namespace tazuna {
namespace {

// Empty, if the user has no such background response.
using MaybeResponse = Result<std::string>;

std::string response_of(Statements& sql, const Batch& batch) {
  if (batch.is_open())
    return responses::with_status(batch.details, batch.started > 0 ? "in_progress" : "queued");
  const auto lines = lines_from(sql, results_file_id(batch.id, batch.failed > 0), 0);
  if (lines.empty()) {
    const bool was_cancelled = batch.status == BatchStatus::cancelled;
    return responses::with_status(batch.details, was_cancelled ? "cancelled" : "failed",
                                  Json::parse_or_absent(batch.errors).first());
  }
  const Json result = Json::parse_or_absent(lines[0].text);
  return batch.failed > 0 ? responses::with_status(batch.details, "failed", result["error"])
                          : std::string(result["response"]["body"].raw());
}

// `change` gets the batch first.
template <typename Change>
UserResult background_response(const UserCall& call, Database::Transaction kind, Change change) {
  return call.in_store(kind, [&call, change](Statements& sql) -> MaybeResponse {
    auto batch = find_batch(sql, call.account(), call.subject, call.unix_ms);
    if (!batch || !is_response_id(batch->id)) return "";
    change(sql, *batch);
    return response_of(sql, *batch);
  });
}

StoredResponses stored_responses(const UserCall& call) {
  return {call.services.state.sessions, call.account(), call.unix_ms};
}

net::Task<SharedMemory> stored_reply(const UserCall& call) {
  co_await call.services.sync.catch_up(call.account(), "", {}, true);
  co_return stored_responses(call).reply(call.subject);
}

std::unexpected<Error> no_response(const UserCall& call) {
  return std::unexpected(
      Error{ErrorCode::not_found,
            fmt::format("You have no response {}. It may have expired, or not have been stored.",
                        in_quotes(call.subject))});
}

}  // namespace

UserResult post_background_response(UserCall& call, const Arrival& arrival) {
  const Request& request = *arrival.request;
  const auto refusal =
      co_await OffLoop(call.loop(), call.account()).run_if_large(request.body_bytes(), [&] {
        return check_access(*call.settings, call.profile(), request);
      });
  if (refusal) co_return std::unexpected(*refusal);

  const StoredFile input{.id = "file-" + arrival.id,
                         .user = call.account(),
                         .purpose = "response",
                         .created_unix_ms = call.unix_ms,
                         .expires_unix_ms = INT64_MAX};
  const Batch batch{
      .id = std::string(response_id_prefix) + arrival.id,
      .user = call.account(),
      .key = call.key.hash,
      .endpoint = arrival.path,
      .input_file_id = input.id,
      .lines = 1,
      .created_unix_ms = call.unix_ms,
      .keep = call.profile().session.expire_after,
      .details = responses::queued({request, arrival.id, call.unix_ms / 1000, request.model})};
  const std::string headers = headers_that_matter(headers_of(call.exchange));
  Result<std::string> reply = co_await call.in_store(
      Database::Transaction::durable, [&](Statements& sql) -> Result<std::string> {
        insert_file(sql, input);
        add_lines(sql, input.id,
                  std::vector<FileLine>{{0, background_line(request.body, headers)}});
        if (const Result<Batch> made = insert_batch(sql, batch); !made)
          return std::unexpected(made.error());
        return batch.details;
      });
  call.batches.wake();
  co_return reply;
}

UserResult get_response(UserCall& call) {
  if (call.exchange.query().contains("stream=true")) {
    co_return std::unexpected(
        invalid_field("stream", "is not supported here; ask again until the response has ended"));
  }
  MaybeResponse found = co_await background_response(call, Database::Transaction::snapshot,
                                                     [](Statements&, Batch&) {});
  if (!found || !found->empty()) co_return found;
  const SharedMemory reply = co_await stored_reply(call);
  if (!reply) co_return no_response(call);
  co_return reply->text;
}

UserResult post_response_cancel(UserCall& call) {
  MaybeResponse found = co_await background_response(
      call, Database::Transaction::durable, [&](Statements& sql, Batch& batch) {
        end_batch(sql, batch, BatchStatus::cancelled, call.unix_ms);
      });
  call.batches.wake();
  if (!found || !found->empty()) co_return found;
  if (!co_await stored_reply(call)) co_return no_response(call);
  co_return std::unexpected(
      invalid_field("response_id", "has ended; only one with background: true can be cancelled"));
}

UserResult delete_response(UserCall& call) {
  const MaybeResponse found = co_await background_response(
      call, Database::Transaction::durable,
      [&](Statements& sql, Batch& batch) { delete_batch(sql, batch, call.unix_ms); });
  call.batches.wake();
  if (!found) co_return found;
  const bool is_in_sessions = co_await stored_reply(call) != nullptr;
  if (found->empty() && !is_in_sessions) co_return no_response(call);
  if (is_in_sessions) {
    stored_responses(call).erase(call.subject, call.profile().session.expire_after);
    co_await call.services.sync.publish(std::nullopt, true);
  }
  co_return batch_api::deleted_json(call.subject, "response");
}

}  // namespace tazuna
