#include "formats/reasoning/markers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {

std::vector<std::string_view> markers_in(std::string_view text) {
  // The second form is Apriel's [BEGIN FINAL RESPONSE], and the third DeepSeek's ｜DSML｜.
  static const Pattern marker(R"([<\[\]][^\s<>\[\]"'{}(),=]{2,}[>\[\]]|\[[A-Z][A-Z_ ]+\]|｜\w+｜)");
  std::vector<std::string_view> markers;
  for (const Span span : marker.find_all(text)) markers.push_back(span.of(text));
  return markers;
}

std::string_view first_marker(std::string_view text) {
  const auto markers = markers_in(text);
  return !markers.empty() && trim_start(text).starts_with(markers.front()) ? markers.front() : "";
}

std::string_view last_marker(std::string_view text) {
  const auto markers = markers_in(text);
  return !markers.empty() && trim_end(text).ends_with(markers.back()) ? markers.back() : "";
}

std::string closing_tag_of(std::string_view marker) {
  static const Pattern tag(R"(\A(?:<\w(?:[\w:|.-]*\w)?>|\[\w+\])\z)");
  return tag.found_in(marker) ? fmt::format("{}/{}", marker.front(), marker.substr(1)) : "";
}

std::string_view leading_blanks(std::string_view text) {
  return text.substr(0, text.size() - trim_start(text).size());
}

std::string_view trailing_blanks(std::string_view text) {
  return text.substr(trim_end(text).size());
}

std::size_t shared_length(std::string_view one, std::string_view other) {
  std::size_t length = 0;
  while (true) {
    const std::size_t next = one.find_first_not_of(whitespace, length);
    other = trim_start(other);
    if (next == std::string_view::npos || !other.starts_with(one[next])) return length;
    length = next + 1;
    other.remove_prefix(1);
  }
}

std::optional<std::string_view> text_beyond(std::string_view text, std::string_view start) {
  if (shared_length(start, text) < trim_end(start).size()) return std::nullopt;
  return text.substr(shared_length(text, start));
}

}  // namespace tazuna
