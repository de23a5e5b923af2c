#include "io/store/batches.hpp"
#include "app/admin/call.hpp"
#include "formats/dialect/batch_file.hpp"
#include "io/net/off_loop.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {

AdminResult get_all_batches(AdminCall& call) {
  const auto list = [](Statements& sql) -> Result<Report> { return report_batches(sql); };
  Result<Report> report =
      co_await ask_in_transaction(call.loop(), call.reports, Database::Transaction::snapshot, list);
  if (!report) co_return std::unexpected(report.error());
  report->columns.push_back({"waits_for", Report::Kind::optional_text});
  const std::size_t id = report->index_of("id");
  const std::size_t status = report->index_of("status");
  for (Report::Row& row : report->rows) {
    const bool is_open = batch_status_names.find(row[status]) == BatchStatus::in_progress;
    row.push_back(is_open ? call.gateway.batches().why_waits(row[id]) : "");
  }
  co_return AdminReply{report->json()};
}

AdminResult cancel_any_batch(AdminCall& call) {
  const auto cancel = [&, now = unix_ms_now()](Statements& sql) -> Result<AdminReply> {
    auto batch = find_batch(sql, "", call.subject, now);
    if (!batch || !batch->is_open()) {
      return std::unexpected(
          Error{ErrorCode::not_found, "No batch with this id runs. GET /api/batches lists them."});
    }
    batch->errors = to_json(std::vector<BatchProblem>{
        {{ErrorCode::cancelled_by_operator, "The operator cancelled it."}}});
    end_batch(sql, *batch, BatchStatus::cancelled, now);
    return AdminReply{"{}"};
  };
  Result<AdminReply> reply =
      co_await ask_in_transaction(call.loop(), call.store, Database::Transaction::durable, cancel);
  if (!reply) co_return reply;
  call.gateway.batches().wake();
  LogLine("a batch was cancelled")
      .with("id", call.subject)
      .with("peer", call.exchange.peer())
      .info();
  co_return reply;
}

}  // namespace tazuna
