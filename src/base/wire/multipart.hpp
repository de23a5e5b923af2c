#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tazuna {

// Reads a multipart/form-data body as it arrives, holding only a part's headers.
class MultipartReader {
 public:
  // Some bytes of a part. Each part gives at least one piece.
  struct Piece {
    std::string name;
    std::string filename;
    std::string bytes;
    bool is_first = false;
  };

  // Nothing, if that is no form with a boundary.
  static std::optional<MultipartReader> for_type(std::string_view content_type);

  // The error says what is wrong with the body.
  std::expected<std::vector<Piece>, std::string> feed(std::string_view bytes);
  bool is_done() const { return place_ == Place::done; }

 private:
  enum class Place : std::uint8_t { preamble, headers, content, done };

  explicit MultipartReader(std::string_view boundary)
      : delimiter_("\r\n--" + std::string(boundary)) {}
  // Each returns whether it reached the end of its place.
  bool read_headers(std::string_view& rest);
  bool read_content(std::string_view& rest, std::vector<Piece>& pieces);

  std::string delimiter_;
  std::string unread_ = "\r\n";  // The first delimiter has no line end of its own before it.
  Place place_ = Place::preamble;
  Piece next_;
};

}  // namespace tazuna
