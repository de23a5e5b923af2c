#include "base/wire/multipart.hpp"

#include <utility>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_part_header_bytes = 8192;

// `pattern` captures the value, with any quotes.
std::string parameter_in(const std::string& header, const Pattern& pattern) {
  static const Pattern escape(R"(\\(["\\]))", "\\");
  const std::string_view value = pattern.capture(header).value_or("");
  return escape.replace_all(std::string(without_suffix(without_prefix(value, "\""), "\"")),
                            R"(\1)");
}

}  // namespace

std::optional<MultipartReader> MultipartReader::for_type(std::string_view content_type) {
  static const Pattern boundary(
      R"((?i)\A\s*multipart/form-data\s*;(?:.*;)?\s*boundary=("[^"]{1,70}"|[^\s;"]{1,70}))");
  const std::string found = parameter_in(std::string(content_type), boundary);
  return found.empty() ? std::nullopt : std::optional(MultipartReader(found));
}

std::expected<std::vector<MultipartReader::Piece>, std::string> MultipartReader::feed(
    std::string_view bytes) {
  std::vector<Piece> pieces;
  unread_ += bytes;
  std::string_view rest = unread_;
  while (!is_done() &&
         (place_ == Place::headers ? read_headers(rest) : read_content(rest, pieces))) {
  }
  if (place_ == Place::headers && rest.size() > max_part_header_bytes) {
    return std::unexpected("the headers of a part do not end");
  }
  unread_ = is_done() ? std::string() : std::string(rest);
  return pieces;
}

bool MultipartReader::read_headers(std::string_view& rest) {
  static const Pattern name(R"((?im)^content-disposition:.*?;\s*name=("(?:[^"\\]|\\.)*"|[^\s;]+))");
  static const Pattern filename(
      R"((?im)^content-disposition:.*?;\s*filename=("(?:[^"\\]|\\.)*"|[^\s;]+))");
  constexpr std::string_view blank_line = "\r\n\r\n";
  if (rest.starts_with("--")) place_ = Place::done;
  const std::size_t end = rest.substr(0, max_part_header_bytes).find(blank_line);
  if (is_done() || end == std::string_view::npos) return false;
  const std::string headers = as_utf8(rest.substr(0, end));
  next_ = {parameter_in(headers, name), parameter_in(headers, filename), "", true};
  rest.remove_prefix(end + blank_line.size());
  place_ = Place::content;
  return true;
}

bool MultipartReader::read_content(std::string_view& rest, std::vector<Piece>& pieces) {
  const std::size_t delimiter = rest.find(delimiter_);
  const bool ends = delimiter != std::string_view::npos;
  const std::size_t size = ends ? delimiter : rest.size() - unfinished_match(rest, delimiter_);
  if (place_ == Place::content) {
    pieces.push_back(next_);
    pieces.back().bytes = rest.substr(0, size);
    next_.is_first = false;
  }
  rest.remove_prefix(size + (ends ? delimiter_.size() : 0));
  if (ends) place_ = Place::headers;
  return ends;
}

}  // namespace tazuna
