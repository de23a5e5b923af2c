#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/policy/planner.hpp"
#include "formats/dialect/batch_api.hpp"
#include "gateway/api/http.hpp"
#include "gateway/api/user_call.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_order_bytes = std::size_t{64} << 10;
constexpr std::int64_t usual_listed_batches = 20;
constexpr std::int64_t max_listed_batches = 100;

// Each is a reason that the batch cannot begin.
std::vector<BatchProblem> problems_of(const StoredFile& file, std::string_view endpoint,
                                      const UserCall& call) {
  auto [problems, uses] = FileFindings::from_json(file.findings);
  if (file.lines == 0)
    problems.push_back(
        {{ErrorCode::invalid_request, "The file is empty. Write one request on each line."}});
  for (const auto& [url, model, line] : uses) {
    const std::string name = model_named(*call.settings, call.profile(), model);
    if (url != endpoint) {
      problems.push_back(
          {invalid_field("url",
                         fmt::format("is {}, but the batch's endpoint is {}; make a batch for each",
                                     url, endpoint)),
           line});
    } else if (auto refusal = check_model(*call.settings, call.profile(), name)) {
      problems.push_back({*std::move(refusal), line});
    }
  }
  std::ranges::sort(problems, {}, &BatchProblem::line);
  return problems;
}

Result<Batch> make_batch(Statements& sql, const UserCall& call, std::string id,
                         const batch_api::Order& order) {
  const Result<StoredFile> file = find_file(sql, call.account(), order.input_file_id, call.unix_ms);
  if (!file) return std::unexpected(file.error());
  if (file->purpose != "batch") {
    return std::unexpected(
        invalid_field("input_file_id", "is a file of results; upload one of requests"));
  }
  Result<Batch> batch = insert_batch(sql, {.id = std::move(id),
                                           .user = call.account(),
                                           .key = call.key.hash,
                                           .endpoint = std::string(order.dialect->path),
                                           .input_file_id = file->id,
                                           .lines = file->lines,
                                           .created_unix_ms = call.unix_ms,
                                           .keep = order.keep,
                                           .details = order.metadata});
  if (const auto problems = problems_of(*file, order.dialect->path, call);
      batch && !problems.empty()) {
    batch->errors = to_json(problems);
    end_batch(sql, *batch, BatchStatus::failed, call.unix_ms);
  }
  return batch;
}

Result<Batch> subject_batch(Statements& sql, const UserCall& call) {
  auto batch = find_batch(sql, call.account(), call.subject, call.unix_ms);
  if (batch && !is_response_id(batch->id)) return *std::move(batch);
  return std::unexpected(
      Error{ErrorCode::not_found,
            fmt::format("You have no batch {}. It may have expired; GET /v1/batches lists yours.",
                        in_quotes(call.subject))});
}

Result<std::string> as_reply(const Result<Batch>& batch) {
  if (!batch) return std::unexpected(batch.error());
  return batch_api::to_json(*batch);
}

}  // namespace

UserResult post_batch(UserCall& call) {
  auto body =
      co_await call.exchange.read_body([](std::size_t bytes) { return bytes <= max_order_bytes; });
  if (!body)
    co_return std::unexpected(
        invalid_field("body", "must be a small JSON object; the requests go to /v1/files"));
  const auto order = batch_api::parse_order(*std::move(body));
  if (!order) co_return std::unexpected(order.error());
  if (auto refusal = check_route(call.profile(), order->dialect->route))
    co_return std::unexpected(*std::move(refusal));

  const std::string id = std::string(batch_id_prefix) + new_request_id();
  const Result<Batch> batch =
      co_await call.in_store(Database::Transaction::durable,
                             [&](Statements& sql) { return make_batch(sql, call, id, *order); });
  if (batch && batch->is_open()) {
    LogLine("a batch was made")
        .with("id", id)
        .with("user", call.key.user.name)
        .with("end_user", call.key.user.end_user())
        .with("lines", batch->lines)
        .info();
    call.batches.wake();
  }
  co_return as_reply(batch);
}

UserResult get_batches(UserCall& call) {
  const Result<Page> page = page_of(call, usual_listed_batches, max_listed_batches);
  if (!page) co_return std::unexpected(page.error());
  co_return co_await call.in_store(
      Database::Transaction::snapshot, [&](Statements& sql) -> Result<std::string> {
        return batch_api::page_json(list_batches(sql, call.account(), *page), page->limit);
      });
}

UserResult get_batch(UserCall& call) {
  return call.in_store(Database::Transaction::snapshot,
                       [&](Statements& sql) { return as_reply(subject_batch(sql, call)); });
}

UserResult post_batch_cancel(UserCall& call) {
  Result<std::string> reply =
      co_await call.in_store(Database::Transaction::durable, [&](Statements& sql) {
        Result<Batch> batch = subject_batch(sql, call);
        if (batch) end_batch(sql, *batch, BatchStatus::cancelled, call.unix_ms);
        return as_reply(batch);
      });
  call.batches.wake();
  co_return reply;
}

}  // namespace tazuna
