#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/batch.hpp"
#include "io/store/statements.hpp"

// Users' files: uploads, and the results of batches. Each line is a row, so no file is ever whole
// in memory. Until a file is ready, and once it has expired, no user sees it.

namespace tazuna {

// Which of a user's files or batches to list.
struct Page {
  std::string after;  // an id
  std::size_t limit;  // One more is read, to tell whether there are more.
  bool is_ascending = false;
};

// The refusal, if the user has no room for that many bytes more.
std::optional<Error> check_room(Statements& sql, std::string_view user, std::int64_t bytes,
                                std::int64_t now_unix_ms);

// Unless it is made ready, it goes at its `expires_unix_ms`.
void insert_file(Statements& sql, const StoredFile& file);
void add_lines(Statements& sql, std::string_view id, std::span<const FileLine> lines);
// Whether it is there and has not expired, ready or not.
bool is_kept(Statements& sql, std::string_view id, std::int64_t now_unix_ms);
void make_ready(Statements& sql, const StoredFile& file);
// Its lines then go bit by bit, in prune_files().
void expire_file(Statements& sql, std::string_view id);

Result<StoredFile> find_file(Statements& sql, std::string_view user, std::string_view id,
                             std::int64_t now_unix_ms);
std::int64_t count_uploads(Statements& sql, std::string_view user, std::int64_t now_unix_ms);
// An empty `purpose` is any.
std::vector<StoredFile> list_files(Statements& sql, std::string_view user, std::string_view purpose,
                                   const Page& page, std::int64_t now_unix_ms);
// Some lines from that position on: at least one, if there is any.
std::vector<FileLine> lines_from(Statements& sql, std::string_view id, std::int64_t position);

// Some of the expired files' lines, and all expired batches.
Stored<> prune_files(Database& database, std::int64_t now_unix_ms);
// Outside a transaction: prunes until the files that a user had when they were forgotten are gone.
Stored<> purge_files(Database& database, std::string_view user, std::int64_t now_unix_ms);

}  // namespace tazuna
