#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/chat/batch.hpp"
#include "base/wire/report.hpp"
#include "io/store/files.hpp"

// Batches and background responses, as their users and the operator see them.

namespace tazuna {

// The error is a limit of the user's.
Result<Batch> insert_batch(Statements& sql, Batch batch);
// An empty `user` is any, for the operator and the gateway.
std::optional<Batch> find_batch(Statements& sql, std::string_view user, std::string_view id,
                                std::int64_t now_unix_ms);
std::vector<Batch> list_batches(Statements& sql, std::string_view user, const Page& page);
bool is_input_of_open_batch(Statements& sql, std::string_view file_id);

// Ends it at once, unless it has ended. The results so far become its files, and whoever runs one
// of its lines finds that gone.
void end_batch(Statements& sql, Batch& batch, BatchStatus status, std::int64_t now_unix_ms);
// With its results.
void delete_batch(Statements& sql, Batch batch, std::int64_t now_unix_ms);

// For the dashboard: the open ones first, and then the latest.
Report report_batches(Statements& sql);

}  // namespace tazuna
