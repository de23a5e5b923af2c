#include "io/store/batches.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/util/account.hpp"

namespace tazuna {
namespace {

constexpr std::int64_t never = INT64_MAX;
constexpr std::int64_t max_reported_batches = 200;

constexpr std::string_view select_batches = R"sql(
    SELECT id, username, key_sha256, endpoint, input_file_id, status, lines, started, completed, failed,
           created_unix_ms, ended_unix_ms, keep_ms, details, errors FROM batches WHERE {})sql";

// The ids of batches lie between these, and those of responses do not.
constexpr std::string_view id_is_of_batch = "id > 'batch_' AND id < 'c'";

Batch batch_in(const Database::Row& row) {
  return {row[0],
          row[1],
          row[2],
          row[3],
          row[4],
          batch_status_names.find(row[5]).value_or(BatchStatus::failed),
          number_in(row[6]),
          number_in(row[7]),
          number_in(row[8]),
          number_in(row[9]),
          number_in(row[10]),
          parse_integer(row[11]),
          Duration(number_in(row[12])),
          row[13],
          row[14]};
}

std::optional<Error> check_count(Statements& sql, const Batch& batch) {
  const bool is_response = is_response_id(batch.id);
  const std::int64_t most = is_response ? max_open_responses : max_open_batches;
  const std::int64_t open = sql.number(
      fmt::format(
          "SELECT count(*) FROM batches WHERE status = 'in_progress' AND username = ? AND {} ({})",
          is_response ? "NOT" : "", id_is_of_batch),
      {batch.user});
  if (open >= most) {
    return Error{ErrorCode::queue_full,
                 fmt::format("You have {} {} that have not ended. Wait for one, or cancel one.",
                             most, is_response ? "background responses" : "batches")};
  }
  if (sql.number("SELECT count(*) FROM batches WHERE username = ?", {batch.user}) >=
      max_kept_batches) {
    return Error{.code = ErrorCode::storage_limit,
                 .message = fmt::format(
                     "You have {} batches and background responses. Delete some responses, "
                     "or wait until they expire.",
                     max_kept_batches),
                 .is_final = true};
  }
  return check_room(sql, batch.user, 0, batch.created_unix_ms);
}

}  // namespace

Result<Batch> insert_batch(Statements& sql, Batch batch) {
  if (auto refusal = check_count(sql, batch)) return std::unexpected(*std::move(refusal));
  sql.run(
      "INSERT INTO batches VALUES (?, ?, ?, ?, ?, 'in_progress', ?, 0, 0, 0, ?, NULL, ?, ?, ?, "
      "'[]')",
      {batch.id, batch.user, batch.key, batch.endpoint, batch.input_file_id, batch.lines,
       batch.created_unix_ms, never, batch.keep.count(), batch.details});
  return batch;
}

std::optional<Batch> find_batch(Statements& sql, std::string_view user, std::string_view id,
                                std::int64_t now_unix_ms) {
  const auto rows = sql.run(
      fmt::format(select_batches, "id = ?1 AND ?2 IN ('', username) AND expires_unix_ms > ?3"),
      {id, user, now_unix_ms});
  return rows.empty() ? std::nullopt : std::optional(batch_in(rows[0]));
}

std::vector<Batch> list_batches(Statements& sql, std::string_view user, const Page& page) {
  const std::string condition = fmt::format(
      "username = ?1 AND {} AND (?2 = '' OR id < ?2) ORDER BY id DESC LIMIT ?3", id_is_of_batch);
  std::vector<Batch> batches;
  for (const Database::Row& row :
       sql.run(fmt::format(select_batches, condition),
               {user, page.after, static_cast<std::int64_t>(page.limit) + 1})) {
    batches.push_back(batch_in(row));
  }
  return batches;
}

bool is_input_of_open_batch(Statements& sql, std::string_view file_id) {
  return sql.number(
             "SELECT count(*) FROM batches WHERE status = 'in_progress' AND input_file_id = ?",
             {file_id}) > 0;
}

void end_batch(Statements& sql, Batch& batch, BatchStatus status, std::int64_t now_unix_ms) {
  if (!batch.is_open()) return;
  batch.status = status;
  batch.ended_unix_ms = now_unix_ms;
  const std::int64_t expires = now_unix_ms + batch.keep.count();
  sql.run(
      "UPDATE batches SET status = ?, ended_unix_ms = ?, expires_unix_ms = ?, errors = ? WHERE id "
      "= ?",
      {batch_status_names.of(status), now_unix_ms, expires, batch.errors, batch.id});
  sql.run("DELETE FROM open_lines WHERE batch_id = ?", {batch.id});
  // A response's files are the gateway's own, so they are never made ready.
  const bool is_response = is_response_id(batch.id);
  if (is_response) expire_file(sql, batch.input_file_id);
  sql.run("UPDATE files SET is_ready = ?, expires_unix_ms = ? WHERE id IN (?, ?)",
          {std::int64_t{is_response ? 0 : 1}, expires, results_file_id(batch.id, false),
           results_file_id(batch.id, true)});
}

void delete_batch(Statements& sql, Batch batch, std::int64_t now_unix_ms) {
  end_batch(sql, batch, BatchStatus::cancelled, now_unix_ms);
  for (const bool are_errors : {false, true})
    expire_file(sql, results_file_id(batch.id, are_errors));
  sql.run("DELETE FROM batches WHERE id = ?", {batch.id});
}

Report report_batches(Statements& sql) {
  using enum Report::Kind;
  Report report{{{"id", text},
                 {"user", text},
                 {"endpoint", text},
                 {"status", text},
                 {"total"},
                 {"completed"},
                 {"failed"},
                 {"running"},
                 {"created", time},
                 {"ended", time},
                 {"end_user", optional_text}},
                sql.run(fmt::format(R"sql(
              SELECT id, username, endpoint, status, lines, completed, failed,
                     (SELECT count(*) FROM open_lines WHERE batch_id = id AND gateway != ''),
                     created_unix_ms, ended_unix_ms
              FROM batches WHERE {} ORDER BY status = 'in_progress' DESC, id DESC LIMIT ?)sql",
                                    id_is_of_batch),
                        {max_reported_batches})};
  for (Report::Row& row : report.rows) {
    const std::string account = row[1];
    row[1] = user_in(account);
    row.emplace_back(end_user_in(account));
  }
  return report;
}

}  // namespace tazuna
