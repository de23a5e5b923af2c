#include "io/store/open_lines.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/util/digest.hpp"
#include "io/store/ledger.hpp"

namespace tazuna {
namespace {

constexpr std::size_t id_digest_bytes = 6;

void save_beat(Statements& sql, const Holder& holder) {
  sql.run("INSERT INTO holders VALUES (?1, ?2) ON CONFLICT (gateway) DO UPDATE SET beat = ?2",
          {holder.gateway, holder.beat});
}

// A response's id is its turn's.
std::string turn_id_for(const LineId& line, std::int64_t now_unix_ms) {
  if (is_response_id(line.batch)) return std::string(turn_of_response(line.batch));
  return id_prefix(now_unix_ms) +
         hex(sha256(fmt::format("{} {}", line.batch, line.position)).substr(0, id_digest_bytes));
}

// Nothing, if every line has a holder or a result.
std::optional<ClaimedLine> claim_line(Statements& sql, const Holder& holder, Batch& batch,
                                      std::int64_t now_unix_ms) {
  auto let_go = sql.run(
      R"sql(UPDATE open_lines SET gateway = ?1 WHERE batch_id = ?2 AND position =
              (SELECT min(position) FROM open_lines WHERE batch_id = ?2 AND gateway = '')
            RETURNING position, turn_id, transcript)sql",
      {holder.gateway, batch.id});
  if (!let_go.empty()) {
    return ClaimedLine{
        {batch.id, number_in(let_go[0][0])}, let_go[0][1], "", std::move(let_go[0][2])};
  }
  if (batch.started == batch.lines) return std::nullopt;
  const LineId id{batch.id, batch.started++};
  ClaimedLine line{id, turn_id_for(id, now_unix_ms), "", ""};
  sql.run("INSERT INTO open_lines VALUES (?, ?, ?, ?, ?, '')",
          {id.batch, id.position, batch.user, holder.gateway, line.turn_id});
  return line;
}

void save_result(Statements& sql, const Holder& holder, const LineNews& news,
                 std::int64_t now_unix_ms) {
  const auto& [batch_id, position] = news.id;
  const auto held = sql.run(
      "DELETE FROM open_lines WHERE batch_id = ? AND position = ? AND gateway = ? RETURNING "
      "username",
      {batch_id, position, holder.gateway});
  if (held.empty()) return;
  const bool has_failed = news.kind == LineNews::Kind::failed;
  const StoredFile file{
      .id = results_file_id(batch_id, has_failed),
      .user = held[0][0],
      .purpose = "batch_output",
      .filename = fmt::format("{}_{}.jsonl", batch_id, has_failed ? "errors" : "output"),
      .created_unix_ms = now_unix_ms,
      .expires_unix_ms = INT64_MAX};
  insert_file(sql, file);
  add_lines(sql, file.id, std::vector<FileLine>{{position, news.result}});
  const std::int64_t lines_left = sql.number(
      "UPDATE batches SET completed = completed + 1 - ?1, failed = failed + ?1 WHERE id = ?2 "
      "RETURNING lines - completed - failed",
      {std::int64_t{has_failed ? 1 : 0}, batch_id});
  if (auto batch = lines_left == 0 ? find_batch(sql, "", batch_id, now_unix_ms) : std::nullopt) {
    end_batch(sql, *batch, BatchStatus::completed, now_unix_ms);
  }
}

}  // namespace

OpenWork find_open_work(Statements& sql, std::string_view gateway) {
  OpenWork work;
  for (const Database::Row& row : sql.run(R"sql(
           SELECT id, username, key_sha256, created_unix_ms,
                  lines - started + (SELECT count(*) FROM open_lines WHERE batch_id = id AND gateway = '')
           FROM batches WHERE status = 'in_progress' ORDER BY created_unix_ms)sql")) {
    work.batches.push_back({row[0], row[1], row[2], number_in(row[3]), number_in(row[4])});
  }
  if (work.batches.empty()) return work;
  for (const Database::Row& row :
       sql.run("SELECT batch_id, position FROM open_lines WHERE gateway = ?", {gateway})) {
    work.own_lines.insert({row[0], number_in(row[1])});
  }
  for (const Database::Row& row :
       sql.run("SELECT gateway, beat FROM holders WHERE gateway != ?", {gateway})) {
    work.other_holders.push_back({row[0], number_in(row[1])});
  }
  return work;
}

std::vector<ClaimedLine> claim_lines(Statements& sql, const Holder& holder,
                                     const std::string& batch_id, std::int64_t count,
                                     std::int64_t& bytes_left, std::int64_t now_unix_ms) {
  std::vector<ClaimedLine> lines;
  std::optional<Batch> batch = find_batch(sql, "", batch_id, now_unix_ms);
  if (!batch || !batch->is_open()) return lines;
  while (std::ssize(lines) < count && bytes_left > 0) {
    std::optional<ClaimedLine> line = claim_line(sql, holder, *batch, now_unix_ms);
    if (!line) break;
    auto text = sql.run("SELECT text FROM file_lines WHERE file_id = ? AND position = ?",
                        {batch->input_file_id, line->id.position});
    if (!text.empty()) line->text = std::move(text[0][0]);
    bytes_left -= std::ssize(line->text);
    lines.push_back(*std::move(line));
  }
  sql.run("UPDATE batches SET started = ? WHERE id = ?", {batch->started, batch_id});
  save_beat(sql, holder);
  return lines;
}

void save_news(Statements& sql, const Holder& holder, const std::vector<LineNews>& news,
               std::int64_t now_unix_ms) {
  save_beat(sql, holder);
  for (const LineNews& it : news) {
    if (it.kind == LineNews::Kind::completed || it.kind == LineNews::Kind::failed) {
      save_result(sql, holder, it, now_unix_ms);
      continue;
    }
    sql.run(
        R"sql(UPDATE open_lines SET gateway = ?4, transcript = coalesce(nullif(?5, ''), transcript)
                  WHERE batch_id = ?1 AND position = ?2 AND gateway = ?3)sql",
        {it.id.batch, it.id.position, holder.gateway,
         it.kind == LineNews::Kind::let_go ? std::string_view() : holder.gateway,
         it.transcript ? it.transcript->to_json() : ""});
  }
}

void dismiss_holder(Statements& sql, const Holder& holder) {
  if (!sql.run("DELETE FROM holders WHERE gateway = ? AND beat = ? RETURNING 1",
               {holder.gateway, holder.beat})
           .empty()) {
    sql.run("UPDATE open_lines SET gateway = '' WHERE gateway = ?", {holder.gateway});
  }
}

}  // namespace tazuna
