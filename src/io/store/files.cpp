#include "io/store/files.hpp"

#include <fmt/core.h>

#include <thread>
#include <utility>

namespace tazuna {
namespace {

constexpr std::size_t lines_per_insert = 32;
constexpr std::int64_t max_lines_read_at_once = 1000;
constexpr std::int64_t max_bytes_read_at_once = std::int64_t{256} << 10;
constexpr std::int64_t max_lines_pruned_at_once = 2000;
constexpr std::int64_t max_files_pruned_at_once = 100;
constexpr Duration pause_between_purges = std::chrono::milliseconds(50);  // for a gateway's writes

constexpr std::string_view select_visible_files = R"sql(
    SELECT id, username, purpose, filename, bytes, lines, created_unix_ms, expires_unix_ms, {}
    FROM files WHERE username = ?1 AND is_ready = 1 AND expires_unix_ms > ?2 AND {})sql";

StoredFile file_in(const Database::Row& row) {
  return {row[0],
          row[1],
          row[2],
          row[3],
          number_in(row[4]),
          number_in(row[5]),
          number_in(row[6]),
          number_in(row[7]),
          row[8]};
}

}  // namespace

std::optional<Error> check_room(Statements& sql, std::string_view user, std::int64_t bytes,
                                std::int64_t now_unix_ms) {
  const std::int64_t used = sql.number(
      R"sql(SELECT sum(bytes) FROM files WHERE username = ? AND (expires_unix_ms > ? OR id IN
              (SELECT input_file_id FROM batches WHERE status = 'in_progress')))sql",
      {user, now_unix_ms});
  if (used + bytes <= max_stored_bytes) return std::nullopt;
  return Error{
      .code = ErrorCode::storage_limit,
      .message = fmt::format(
          "Your files and results would take over {} GiB. Delete some that you no longer need.",
          max_stored_bytes >> 30),
      .is_final = true};
}

void insert_file(Statements& sql, const StoredFile& file) {
  sql.run("INSERT INTO files VALUES (?, ?, ?, ?, 0, 0, 0, ?, ?, '') ON CONFLICT DO NOTHING",
          {file.id, file.user, file.purpose, file.filename, file.created_unix_ms,
           file.expires_unix_ms});
}

void add_lines(Statements& sql, std::string_view id, std::span<const FileLine> lines) {
  std::int64_t bytes = 0;
  for (const FileLine& line : lines) bytes += std::ssize(line.text);
  sql.run("UPDATE files SET bytes = bytes + ? WHERE id = ?", {bytes, id});
  // Each statement is a round trip to PostgreSQL.
  while (!lines.empty()) {
    const std::size_t count = lines.size() >= lines_per_insert ? lines_per_insert : 1;
    std::string insert = "INSERT INTO file_lines VALUES ";
    std::vector<Database::Value> values;
    for (const auto& [position, text] : lines.first(count)) {
      insert += values.empty() ? "(?, ?, ?, ?)" : ", (?, ?, ?, ?)";
      values.insert(values.end(), {id, position, std::ssize(text), text});
    }
    sql.run_with(insert, values);
    lines = lines.subspan(count);
  }
}

bool is_kept(Statements& sql, std::string_view id, std::int64_t now_unix_ms) {
  return sql.number("SELECT count(*) FROM files WHERE id = ? AND expires_unix_ms > ?",
                    {id, now_unix_ms}) > 0;
}

void make_ready(Statements& sql, const StoredFile& file) {
  sql.run(
      "UPDATE files SET is_ready = 1, filename = ?, lines = ?, expires_unix_ms = ?, findings = ? "
      "WHERE id = ?",
      {file.filename, file.lines, file.expires_unix_ms, file.findings, file.id});
}

void expire_file(Statements& sql, std::string_view id) {
  sql.run("UPDATE files SET expires_unix_ms = 0 WHERE id = ?", {id});
}

Result<StoredFile> find_file(Statements& sql, std::string_view user, std::string_view id,
                             std::int64_t now_unix_ms) {
  const auto rows =
      sql.run(fmt::format(select_visible_files, "findings", "id = ?3"), {user, now_unix_ms, id});
  if (!rows.empty()) return file_in(rows[0]);
  return std::unexpected(
      Error{ErrorCode::not_found,
            fmt::format("You have no file {}. It may have expired; GET /v1/files lists yours.",
                        in_quotes(id))});
}

std::int64_t count_uploads(Statements& sql, std::string_view user, std::int64_t now_unix_ms) {
  return sql.number(
      "SELECT count(*) FROM files WHERE username = ? AND purpose = 'batch' AND expires_unix_ms > ?",
      {user, now_unix_ms});
}

std::vector<StoredFile> list_files(Statements& sql, std::string_view user, std::string_view purpose,
                                   const Page& page, std::int64_t now_unix_ms) {
  // An id holds its file's time, so a page can follow a file that has since been deleted.
  const std::string condition = fmt::format(
      "?3 IN ('', purpose) AND (?4 = '' OR replace(id, 'batch_', '') {} replace(?4, 'batch_', '')) "
      "ORDER BY replace(id, 'batch_', '') {} LIMIT ?5",
      page.is_ascending ? '>' : '<', page.is_ascending ? "ASC" : "DESC");
  std::vector<StoredFile> files;
  for (const Database::Row& row : sql.run(
           fmt::format(select_visible_files, "''", condition),
           {user, now_unix_ms, purpose, page.after, static_cast<std::int64_t>(page.limit) + 1})) {
    files.push_back(file_in(row));
  }
  return files;
}

std::vector<FileLine> lines_from(Statements& sql, std::string_view id, std::int64_t position) {
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  for (const Database::Row& row : sql.run("SELECT bytes FROM file_lines WHERE file_id = ? AND "
                                          "position >= ? ORDER BY position LIMIT ?",
                                          {id, position, max_lines_read_at_once})) {
    if (bytes < max_bytes_read_at_once) ++count;
    bytes += number_in(row[0]);
  }
  std::vector<FileLine> lines;
  for (Database::Row& row : sql.run("SELECT position, text FROM file_lines WHERE file_id = ? AND "
                                    "position >= ? ORDER BY position LIMIT ?",
                                    {id, position, count})) {
    lines.push_back({number_in(row[0]), std::move(row[1])});
  }
  return lines;
}

Stored<> purge_files(Database& database, std::string_view user, std::int64_t now_unix_ms) {
  while (true) {
    const auto left =
        database.query(fmt::format("SELECT 1 FROM files WHERE {} AND expires_unix_ms = 0 LIMIT 1",
                                   belongs_to_account),
                       {user});
    if (!left) return std::unexpected(left.error());
    if (left->empty()) return {};
    if (auto done = database.transaction([&] { return prune_files(database, now_unix_ms); }); !done)
      return done;
    std::this_thread::sleep_for(pause_between_purges);
  }
}

Stored<> prune_files(Database& database, std::int64_t now_unix_ms) {
  Statements sql(database);
  std::int64_t left = max_lines_pruned_at_once;
  for (const Database::Row& file : sql.run(
           R"sql(SELECT id FROM files WHERE expires_unix_ms <= ? AND id NOT IN
                   (SELECT input_file_id FROM batches WHERE status = 'in_progress') LIMIT ?)sql",
           {now_unix_ms, max_files_pruned_at_once})) {
    left -= std::ssize(sql.run(
        R"sql(DELETE FROM file_lines WHERE file_id = ?1 AND position IN
                (SELECT position FROM file_lines WHERE file_id = ?1 LIMIT ?2) RETURNING 1)sql",
        {file[0], left}));
    if (left == 0) break;
    sql.run("DELETE FROM files WHERE id = ?", {file[0]});
  }
  sql.run("DELETE FROM batches WHERE expires_unix_ms <= ?", {now_unix_ms});
  return sql.outcome();
}

}  // namespace tazuna
