#include "base/util/text.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>
#include <simdjson.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <bit>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <charconv>
#include <chrono>

namespace tazuna {
namespace {

constexpr std::size_t max_quoted_text_bytes = 80;
constexpr char32_t replacement_character = 0xFFFD;

bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
}

// A stray byte reaches `is_fit` as a negative number.
std::string replace_unfit(std::string_view bytes, bool (*is_fit)(UChar32)) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  std::string out;
  for (std::size_t next = 0; next < bytes.size();) {
    const std::size_t start = next;
    UChar32 character = 0;
    U8_NEXT(data, next, bytes.size(), character);  // NOLINT: ICU's macro
    out += is_fit(character) ? bytes.substr(start, next - start) : "\uFFFD";
  }
  return out;
}

}  // namespace

std::string_view trim_start(std::string_view text, std::string_view set) {
  return text.substr(std::min(text.find_first_not_of(set), text.size()));
}

std::string_view trim_end(std::string_view text, std::string_view set) {
  return text.substr(0, text.find_last_not_of(set) + 1);
}

std::string_view trim(std::string_view text, std::string_view set) {
  return trim_end(trim_start(text, set), set);
}

std::string_view without_prefix(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) ? text.substr(prefix.size()) : text;
}

std::string_view without_suffix(std::string_view text, std::string_view suffix) {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::optional<std::int64_t> parse_integer(std::string_view digits) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return value;
}

std::string_view utf8_head(std::string_view text, std::size_t bytes) {
  while (bytes > 0 && bytes < text.size() && continues_character(text[bytes])) --bytes;
  return text.substr(0, bytes);
}

std::string_view utf8_tail(std::string_view text, std::size_t bytes) {
  text.remove_prefix(text.size() - std::min(bytes, text.size()));
  while (!text.empty() && continues_character(text.front())) text.remove_prefix(1);
  return text;
}

std::string excerpt(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  return std::string(utf8_head(text, bytes / 2)).append(" … ").append(utf8_tail(text, bytes / 2));
}

char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  const int length = std::countl_one(lead);
  if (length == 0) return lead;
  if (length == 1 || length > 4) return replacement_character;
  char32_t character = lead & (0x7FU >> length);
  for (int i = 1; i < length; ++i) {
    if (text.empty() || !continues_character(text.front())) return replacement_character;
    character = character << 6U | (static_cast<unsigned char>(text.front()) & 0x3FU);
    text.remove_prefix(1);
  }
  return character;
}

std::size_t unfinished_match(std::string_view text, std::string_view marker) {
  if (marker.empty()) return 0;
  for (std::size_t length = std::min(text.size(), marker.size() - 1); length > 0; --length) {
    if (text.ends_with(marker.substr(0, length))) return length;
  }
  return 0;
}

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (true) {
    const auto* special = std::ranges::find_if(
        text, [](char c) { return c == '"' || c == '\\' || static_cast<unsigned char>(c) < 0x20; });
    out += std::string_view(text.begin(), special);
    if (special == text.end()) break;
    out += '\\';
    if (*special == '"' || *special == '\\') {
      out += *special;
    } else {
      out += *special == '\n' ? "n" : "u00" + hex({special, 1});
    }
    text = {special + 1, text.end()};
  }
  out += '"';
}

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

std::string in_quotes(std::string_view text) {
  const std::string_view head = utf8_head(text, max_quoted_text_bytes);
  return json_string(head) + (head.size() < text.size() ? "..." : "");
}

std::string shell_quoted(std::string_view text) {
  std::string out = "'";
  for (const char c : text) out += c == '\'' ? R"('\'')" : std::string(1, c);
  return out + "'";
}

std::string hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string out;
  out.reserve(2 * bytes.size());
  for (const char c : bytes) {
    out += digits[static_cast<unsigned char>(c) / 16U];
    out += digits[static_cast<unsigned char>(c) % 16U];
  }
  return out;
}

std::string percent_encode(std::string_view text) {
  constexpr auto plain = boost::urls::unreserved_chars - '~';
  boost::urls::encoding_opts options;
  options.lower_case = true;
  return boost::urls::encode({text.data(), text.size()}, plain, options);
}

// Boost.URL refuses a stray %, which people do type.
std::string percent_decode(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape = text.size() > 2 && text[0] == '%' &&
                           std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2;
    bytes += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return as_utf8(bytes);
}

std::string as_utf8(std::string_view bytes) {
  if (simdjson::validate_utf8(bytes)) return std::string(bytes);
  return replace_unfit(bytes, [](UChar32 it) { return it >= 0; });
}

std::string printable(std::string_view bytes) {
  return replace_unfit(bytes, [](UChar32 it) {
    const bool reorders = (it >= 0x2028 && it <= 0x202E) || (it >= 0x2066 && it <= 0x2069);
    return it >= ' ' && (it <= '~' || it >= 0xA0) && !reorders;
  });
}

std::string utc_time(std::int64_t unix_ms) {
  const std::chrono::milliseconds time(unix_ms);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(seconds.count()), (time - seconds).count());
}

}  // namespace tazuna
