#include "base/wire/gzip.hpp"

#include <zlib.h>

#include <algorithm>
#include <memory>

namespace tazuna {
namespace {

constexpr int either_header = MAX_WBITS + 32;
constexpr std::size_t first_output_bytes = 4096;

}  // namespace

std::expected<std::string, InflateFault> inflate_body(std::string_view packed,
                                                      std::size_t max_bytes) {
  z_stream stream{};
  if (inflateInit2(&stream, either_header) != Z_OK) return std::unexpected(InflateFault::corrupt);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end_at_exit(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = static_cast<uInt>(packed.size());

  std::string text;
  std::size_t size = 0;
  while (true) {
    if (size == text.size()) {
      text.resize(std::min(std::max(2 * size, first_output_bytes), max_bytes + 1));
    }
    stream.next_out = reinterpret_cast<Bytef*>(text.data() + size);
    stream.avail_out = static_cast<uInt>(text.size() - size);
    const int status = inflate(&stream, Z_NO_FLUSH);
    size = text.size() - stream.avail_out;
    if (size > max_bytes) return std::unexpected(InflateFault::too_large);
    if (status == Z_STREAM_END && stream.avail_in == 0) break;
    // gzip may have several members.
    if ((status == Z_STREAM_END ? inflateReset(&stream) : status) != Z_OK) {
      return std::unexpected(InflateFault::corrupt);
    }
  }
  text.resize(size);
  return text;
}

}  // namespace tazuna
