#include "formats/dialect/batch_api.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/util/text.hpp"
#include "formats/dialect/batch_file.hpp"

namespace tazuna::batch_api {
namespace {

constexpr std::size_t max_metadata_bytes = 16'384;

std::string in_seconds(std::optional<std::int64_t> unix_ms) {
  return unix_ms ? std::to_string(*unix_ms / 1000) : "null";
}

}  // namespace

Result<Duration> parse_lifetime(std::string field, std::string_view seconds) {
  constexpr std::int64_t most = max_file_age / std::chrono::seconds(1);
  const std::int64_t given = seconds.empty() ? most : parse_integer(seconds).value_or(0);
  if (given >= 1 && given <= most) return std::chrono::seconds(given);
  return std::unexpected(
      invalid_field(std::move(field), fmt::format("must be from 1 to {}", most)));
}

Result<Order> parse_order(std::string body) {
  const Json json = Json::parse_or_absent(std::move(body));
  const auto refuse = [](const char* field, std::string_view problem) {
    return std::unexpected(invalid_field(field, problem));
  };
  if (!json.is(Json::Kind::object)) return refuse("body", "must be a JSON object");
  if (json["input_file_id"].text().empty()) {
    return refuse("input_file_id", "is required; POST /v1/files gives one");
  }
  const Dialect* dialect = batch_dialect_at(json["endpoint"].text());
  if (!dialect) return refuse("endpoint", wrong_batch_path);
  if (json["completion_window"].given() && json["completion_window"].text() != "24h") {
    return refuse("completion_window", R"(must be "24h", or left out)");
  }
  const Json metadata = json["metadata"];
  if (metadata.given() &&
      (!metadata.is(Json::Kind::object) || metadata.raw().size() > max_metadata_bytes)) {
    return refuse("metadata",
                  fmt::format("must be an object of at most {} bytes", max_metadata_bytes));
  }
  const Json seconds = json["output_expires_after"]["seconds"];
  const auto keep = parse_lifetime("output_expires_after.seconds",
                                   seconds.given() ? without_suffix(seconds.raw(), ".0") : "");
  if (!keep) return std::unexpected(keep.error());
  return Order{std::string(json["input_file_id"].text()), dialect,
               std::string(metadata.given() ? metadata.raw() : "null"), *keep};
}

std::string to_json(const StoredFile& file) {
  return JsonObject()
      .text("id", file.id)
      .text("object", "file")
      .number("bytes", file.bytes)
      .raw("created_at", in_seconds(file.created_unix_ms))
      .raw("expires_at", in_seconds(file.expires_unix_ms))
      .text("filename", file.filename)
      .text("purpose", file.purpose)
      .text("status", "processed")
      .close();
}

std::string to_json(const Batch& batch) {
  const auto file_id = [&](std::int64_t lines, bool are_errors) {
    return !batch.is_open() && lines > 0 ? results_file_id(batch.id, are_errors) : "";
  };
  const bool has_run = batch.status != BatchStatus::failed;
  JsonObject counts;
  counts.number("total", batch.lines)
      .number("completed", batch.completed)
      .number("failed", batch.failed);
  JsonObject json;
  json.text("id", batch.id)
      .text("object", "batch")
      .text("endpoint", batch.endpoint)
      .text("input_file_id", batch.input_file_id)
      .text("completion_window", "24h")
      .text("status", batch_status_names.of(batch.status))
      .text_or_null("output_file_id", file_id(batch.completed, false))
      .text_or_null("error_file_id", file_id(batch.failed, true))
      .raw("errors", batch.errors == "[]"
                         ? "null"
                         : JsonObject().text("object", "list").raw("data", batch.errors).close())
      .raw("request_counts", counts.close())
      .raw("metadata", batch.details)
      .raw("created_at", in_seconds(batch.created_unix_ms))
      .raw("in_progress_at", has_run ? in_seconds(batch.created_unix_ms) : "null")
      .raw("expires_at", in_seconds(batch.created_unix_ms + max_batch_time.count()));
  using enum BatchStatus;
  for (const BatchStatus end : {completed, failed, cancelled, expired}) {
    json.raw(fmt::format("{}_at", batch_status_names.of(end)),
             batch.status == end ? in_seconds(batch.ended_unix_ms) : "null");
  }
  return json.close();
}

std::string deleted_json(std::string_view id, std::string_view object) {
  return JsonObject().text("id", id).text("object", object).boolean("deleted", true).close();
}

}  // namespace tazuna::batch_api
