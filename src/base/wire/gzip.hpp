#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

namespace tazuna {

enum class InflateFault : std::uint8_t { corrupt, too_large };

// Of gzip, or of zlib's format, which HTTP calls deflate.
std::expected<std::string, InflateFault> inflate_body(std::string_view packed,
                                                      std::size_t max_bytes);

}  // namespace tazuna
