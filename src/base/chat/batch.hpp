#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/chat/units.hpp"
#include "base/util/enum_names.hpp"

// The values of work that outlives its client. A background response is a batch of one line.

namespace tazuna {

inline constexpr std::int64_t max_file_bytes = std::int64_t{256} << 20;
inline constexpr std::int64_t max_file_lines = 100'000;
inline constexpr std::size_t max_line_bytes = std::size_t{32} << 20;
inline constexpr Duration max_file_age = std::chrono::days(30);
inline constexpr Duration max_batch_time = std::chrono::days(30);

// For each user.
inline constexpr std::int64_t max_stored_bytes = std::int64_t{2} << 30;
inline constexpr std::int64_t max_uploaded_files = 1000;
inline constexpr std::int64_t max_open_batches = 100;
inline constexpr std::int64_t max_open_responses = 1000;
inline constexpr std::int64_t max_kept_batches = 100'000;

struct StoredFile {
  std::string id;
  std::string user;
  std::string purpose;
  std::string filename = {};
  std::int64_t bytes = 0;
  std::int64_t lines = 0;  // that are not blank
  std::int64_t created_unix_ms = 0;
  std::int64_t expires_unix_ms = 0;
  std::string findings = {};  // of an upload: its FileFindings, as JSON
};

// A line with its line end and the blank lines before it, so that a file can be put together again.
struct FileLine {
  std::int64_t position;  // from 0, among the lines that are not blank
  std::string text;
};

enum class BatchStatus : std::uint8_t { in_progress, completed, failed, cancelled, expired };
inline constexpr EnumNames<BatchStatus, 5> batch_status_names = {
    {"in_progress", "completed", "failed", "cancelled", "expired"}};

inline constexpr std::string_view batch_id_prefix = "batch_";
inline constexpr std::string_view response_id_prefix = "resp_";

inline bool is_response_id(std::string_view id) {
  return id.starts_with(response_id_prefix);
}

inline std::string_view turn_of_response(std::string_view id) {
  return is_response_id(id) ? id.substr(response_id_prefix.size()) : id;
}

struct Batch {
  std::string id;
  std::string user;
  std::string key;  // the hash of the one that made it
  std::string endpoint;
  std::string input_file_id = {};
  BatchStatus status = BatchStatus::in_progress;
  std::int64_t lines = 0;
  std::int64_t started = 0;  // the lines before this position have been claimed
  std::int64_t completed = 0;
  std::int64_t failed = 0;
  std::int64_t created_unix_ms = 0;
  std::optional<std::int64_t> ended_unix_ms = {};
  Duration keep = max_file_age;  // how long it and its results stay, once it has ended
  std::string details = "null";  // JSON: the client's metadata, or the response while it is queued
  std::string errors = "[]";     // JSON: why it failed or was stopped

  bool is_open() const { return status == BatchStatus::in_progress; }
};

// The two files that a batch's results go to.
inline std::string results_file_id(std::string_view batch_id, bool are_errors) {
  return "file-" + std::string(batch_id) + (are_errors ? "-errors" : "-output");
}

}  // namespace tazuna
