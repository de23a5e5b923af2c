#include "formats/dialect/batch_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/dialect/openai_reply.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_problems = 100;
constexpr std::size_t max_uses = 100;
constexpr std::size_t max_custom_id_bytes = 512;
constexpr std::size_t max_noted_bytes = 500;

// Files that were joined can have a byte order mark at the start of any line.
std::string_view content_of(std::string_view line) {
  return trim_end(trim_start(line, " \t\r\n\xEF\xBB\xBF"));
}

Result<Json> parse_line_object(std::string_view text) {
  auto line = Json::parse(std::string(text));
  if (line && line->is(Json::Kind::object)) return *std::move(line);
  std::string problem =
      "The line is not a JSON object. Write one on each line, with no array around them.";
  if (as_utf8(text) != text || text.contains('\0')) {
    problem = "The line is not UTF-8. Save the file in that encoding.";
  } else if (!line) {
    problem = fmt::format("The line is not valid JSON ({}). Write one whole object on each line.",
                          line.error());
  }
  return std::unexpected(Error{ErrorCode::invalid_request, std::move(problem)});
}

std::optional<Error> check_envelope(const Json& line) {
  const Json id = line["custom_id"];
  if ((id.text().empty() && !id.integer()) || id.raw().size() > max_custom_id_bytes) {
    return invalid_field("custom_id",
                         fmt::format("is required: a text of at most {} bytes that names this line",
                                     max_custom_id_bytes));
  }
  if (line["method"].given() && lowercase(line["method"].text()) != "post") {
    return invalid_field("method", "must be POST");
  }
  if (batch_dialect_at(line["url"].text()) == nullptr) {
    return invalid_field("url", wrong_batch_path);
  }
  if (!line["body"].is(Json::Kind::object))
    return invalid_field("body", "is required: the request, as an object");
  return std::nullopt;
}

// In JSON a line break can only be a blank between values.
std::string outcome_line(std::string_view turn_id, const Json& custom_id, int status,
                         std::string_view body, std::string_view error) {
  JsonObject response;
  response.number("status_code", status).text("request_id", turn_id).raw("body", body);
  std::string line = JsonObject()
                         .text("id", fmt::format("batch_req_{}", turn_id))
                         .raw("custom_id", custom_id.given() ? custom_id.raw() : "null")
                         .raw("response", response.close())
                         .raw("error", error)
                         .close();
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return line += '\n';
}

}  // namespace

std::string to_json(const std::vector<BatchProblem>& problems) {
  JsonArray array;
  for (const auto& [error, line] : problems) {
    array.raw(JsonObject()
                  .text("code", name_of(error.code))
                  .text("message", utf8_head(error.message, max_noted_bytes))
                  .text_or_null("param", utf8_head(error.field, max_noted_bytes))
                  .number_or_null("line", line)
                  .close());
  }
  return array.close();
}

std::string FileFindings::to_json() const {
  JsonArray used;
  for (const auto& [url, model, line] : uses) {
    used.raw(JsonObject().text("url", url).text("model", model).number("line", line).close());
  }
  return JsonObject().raw("problems", tazuna::to_json(problems)).raw("uses", used.close()).close();
}

FileFindings FileFindings::from_json(std::string text) {
  const Json json = Json::parse_or_absent(std::move(text));
  FileFindings findings;
  for (const Json& it : json["problems"].children()) {
    findings.problems.push_back({{ErrorCode::invalid_request, std::string(it["message"].text()),
                                  std::string(it["param"].text())},
                                 it["line"].integer()});
  }
  for (const Json& it : json["uses"].children()) {
    findings.uses.push_back({std::string(it["url"].text()), std::string(it["model"].text()),
                             it["line"].integer().value_or(0)});
  }
  return findings;
}

const Dialect* batch_dialect_at(std::string_view path) {
  constexpr auto paths = std::to_array<std::string_view>(
      {"chat/completions", "responses", "completions", "embeddings"});
  const std::string_view name = without_prefix(trim(path, "/"), "v1/");
  return contains(paths, name) ? dialect_at(fmt::format("/v1/{}", name)) : nullptr;
}

Result<BatchLine> parse_batch_line(std::string_view text) {
  const Result<Json> line = parse_line_object(content_of(text));
  if (!line) return std::unexpected(line.error());
  if (auto error = check_envelope(*line)) return std::unexpected(*std::move(error));
  const Dialect* dialect = batch_dialect_at((*line)["url"].text());
  Result<Request> request = dialect->parse(std::string((*line)["body"].raw()));
  if (!request) return std::unexpected(request.error());
  if (request->choices() > 1) {
    return std::unexpected(invalid_field(request->choices_per_prompt > 1 ? "n" : "prompt",
                                         "a line has one answer; write a line for each"));
  }
  request->stream = false;
  // Copies, so that they do not keep the whole line in memory.
  const auto copy = [&](std::string_view name) {
    return Json::parse_or_absent(std::string((*line)[name].raw()));
  };
  return BatchLine{copy("custom_id"), dialect, *std::move(request), copy("headers")};
}

std::string background_line(const Json& body, std::string_view headers) {
  return JsonObject()
      .text("custom_id", "background")
      .text("url", "/v1/responses")
      .raw("headers", headers)
      .raw("body", body.raw())
      .close();
}

std::string result_line(std::string_view turn_id, const Json& custom_id, std::string_view body) {
  return outcome_line(turn_id, custom_id, 200, body, "null");
}

std::string error_line(std::string_view turn_id, const Json& custom_id, const Error& error) {
  return outcome_line(
      turn_id, custom_id, http_status(error.code), openai::error_body(error),
      JsonObject().text("code", name_of(error.code)).text("message", error.message).close());
}

Error file_too_large() {
  return {
      ErrorCode::body_too_large,
      fmt::format("A file can have {} lines and {} MiB. Split it, and make a batch of each part.",
                  max_file_lines, max_file_bytes >> 20)};
}

Result<std::vector<FileLine>> BatchFileReader::feed(std::string_view bytes, bool is_last) {
  std::vector<FileLine> lines;
  bytes_ += std::ssize(bytes);
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
    held_ += bytes.substr(0, size);
    bytes.remove_prefix(size);
    if (held_.size() > max_line_bytes) {
      return std::unexpected(Error{ErrorCode::body_too_large,
                                   fmt::format("Line {} is over {} MiB. Send less in one request.",
                                               number_, max_line_bytes >> 20)});
    }
    if (held_.ends_with('\n')) end_line(lines);
  }
  if (is_last) end_line(lines);
  // Blank lines at the end come after the last position, so no batch claims them.
  if (is_last && !held_.empty()) lines.push_back({lines_, std::exchange(held_, {})});
  if (lines_ > max_file_lines || bytes_ > max_file_bytes) return std::unexpected(file_too_large());
  return lines;
}

void BatchFileReader::end_line(std::vector<FileLine>& lines) {
  const std::string_view line = content_of(std::string_view(held_).substr(line_start_));
  if (!line.empty()) {
    auto error = findings_.problems.size() < max_problems ? check(line) : std::nullopt;
    if (error) findings_.problems.push_back({*std::move(error), number_});
    lines.push_back({lines_++, std::exchange(held_, {})});
  }
  line_start_ = held_.size();
  ++number_;
}

std::optional<Error> BatchFileReader::check(std::string_view line) {
  const Result<BatchLine> parsed = parse_batch_line(line);
  if (!parsed) return parsed.error();
  const Json& id = parsed->custom_id;
  const std::string_view spelled = id.is(Json::Kind::string) ? id.text() : id.raw();
  const auto [first, is_new] =
      line_by_id_hash_.emplace(std::hash<std::string_view>()(spelled), number_);
  if (!is_new) {
    return invalid_field("custom_id", fmt::format("{} is also on line {}; give each line its own",
                                                  in_quotes(spelled), first->second));
  }
  FileFindings::Use use{std::string(parsed->dialect->path),
                        std::string(utf8_head(parsed->request.model, max_noted_bytes)), number_};
  const auto is_same = [&](const FileFindings::Use& it) {
    return it.url == use.url && it.model == use.model;
  };
  if (findings_.uses.size() < max_uses && std::ranges::none_of(findings_.uses, is_same)) {
    findings_.uses.push_back(std::move(use));
  }
  return std::nullopt;
}

}  // namespace tazuna
