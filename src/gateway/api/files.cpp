#include <utility>

#include "formats/dialect/batch_api.hpp"
#include "gateway/api/user_call.hpp"

namespace tazuna {
namespace {

constexpr std::int64_t max_listed_files = 10'000;
constexpr std::string_view file_content_type = "application/octet-stream";

Result<StoredFile> subject_file(Statements& sql, const UserCall& call) {
  return find_file(sql, call.account(), call.subject, call.unix_ms);
}

// A stretch of a file.
struct FilePiece {
  std::string text;
  std::int64_t next_position = 0;
};

net::Task<Result<FilePiece>> read_piece(const UserCall& call, std::int64_t position) {
  return call.in_store(Database::Transaction::snapshot,
                       [&call, position](Statements& sql) -> Result<FilePiece> {
                         const Result<StoredFile> file = subject_file(sql, call);
                         if (!file) return std::unexpected(file.error());
                         FilePiece piece;
                         for (const FileLine& line : lines_from(sql, file->id, position)) {
                           piece.text += line.text;
                           piece.next_position = line.position + 1;
                         }
                         return piece;
                       });
}

}  // namespace

UserResult get_files(UserCall& call) {
  const Result<Page> page = page_of(call, max_listed_files, max_listed_files);
  if (!page) co_return std::unexpected(page.error());
  co_return co_await call.in_store(
      Database::Transaction::snapshot, [&](Statements& sql) -> Result<std::string> {
        return batch_api::page_json(
            list_files(sql, call.account(), call.query["purpose"], *page, call.unix_ms),
            page->limit);
      });
}

UserResult get_file(UserCall& call) {
  return call.in_store(Database::Transaction::snapshot,
                       [&](Statements& sql) -> Result<std::string> {
                         const Result<StoredFile> file = subject_file(sql, call);
                         if (!file) return std::unexpected(file.error());
                         return batch_api::to_json(*file);
                       });
}

UserResult get_file_content(UserCall& call) {
  Result<FilePiece> piece = co_await read_piece(call, 0);
  if (!piece) co_return std::unexpected(piece.error());
  if (piece->text.empty() || call.exchange.method() == "HEAD") {
    co_await call.exchange.send(200, file_content_type, "");
    co_return "";
  }
  MemoryBudget::Share memory(call.memory, call.account());
  if (!memory.try_to_hold(piece->text.size())) co_return std::unexpected(out_of_memory_budget());
  while (piece && !piece->text.empty()) {
    Result<FilePiece> next = co_await read_piece(call, piece->next_position);
    const bool is_last = next && next->text.empty();
    memory.hold(piece->text.size() + (next ? next->text.size() : 0));
    if (!co_await call.exchange.send_events(file_content_type, std::move(piece->text), is_last))
      co_return "";
    piece = std::move(next);
  }
  // The 200 has gone, so only a broken connection can tell that the file is not whole.
  if (!piece) call.exchange.hang_up();
  co_return "";
}

UserResult delete_file(UserCall& call) {
  return call.in_store(Database::Transaction::durable, [&](Statements& sql) -> Result<std::string> {
    const Result<StoredFile> file = subject_file(sql, call);
    if (!file) return std::unexpected(file.error());
    if (is_input_of_open_batch(sql, file->id)) {
      return std::unexpected(invalid_field(
          "file_id", "is the input of a batch that runs; wait for that, or cancel it"));
    }
    expire_file(sql, file->id);
    return batch_api::deleted_json(file->id, "file");
  });
}

}  // namespace tazuna
