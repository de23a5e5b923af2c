#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/chat/batch.hpp"
#include "formats/dialect/dialect.hpp"

// The JSON lines that go into a batch, and those that come out.

namespace tazuna {

// Why a batch cannot run, or was stopped.
struct BatchProblem {
  Error error;
  std::optional<std::int64_t> line = {};  // from 1, as an editor counts
};
// As the `data` of a batch's `errors`.
std::string to_json(const std::vector<BatchProblem>& problems);

// What reading a file found. Whether its paths and models are allowed is asked at each batch.
struct FileFindings {
  struct Use {
    std::string url;
    std::string model;
    std::int64_t first_line;
  };
  std::vector<BatchProblem> problems;
  std::vector<Use> uses;

  std::string to_json() const;
  static FileFindings from_json(std::string text);
};

// Nothing, if a batch cannot have that path. The "/v1" may be left out.
const Dialect* batch_dialect_at(std::string_view path);
inline constexpr std::string_view wrong_batch_path =
    "must be /v1/chat/completions, /v1/responses, /v1/completions or /v1/embeddings";

struct BatchLine {
  Json custom_id;
  const Dialect* dialect;
  Request request;
  Json headers;  // only a background response has them
};
Result<BatchLine> parse_batch_line(std::string_view text);
// The one line of a background response. `headers` is an object.
std::string background_line(const Json& body, std::string_view headers);

// `body` is the reply as a client would have got it.
std::string result_line(std::string_view turn_id, const Json& custom_id, std::string_view body);
std::string error_line(std::string_view turn_id, const Json& custom_id, const Error& error);

// Splits an upload into lines as it arrives, and checks each.
class BatchFileReader {
 public:
  // The lines that have become whole. The error is for a file that is too large.
  Result<std::vector<FileLine>> feed(std::string_view bytes, bool is_last);

  std::int64_t lines() const { return lines_; }
  std::int64_t bytes() const { return bytes_; }
  std::size_t held_bytes() const { return held_.size(); }
  const FileFindings& findings() const { return findings_; }

 private:
  void end_line(std::vector<FileLine>& lines);
  std::optional<Error> check(std::string_view line);

  std::string held_;
  std::size_t line_start_ = 0;  // in `held_`, after the blank lines
  std::int64_t number_ = 1;
  std::int64_t lines_ = 0;
  std::int64_t bytes_ = 0;
  std::unordered_map<std::size_t, std::int64_t> line_by_id_hash_;
  FileFindings findings_;
};

Error file_too_large();

}  // namespace tazuna
