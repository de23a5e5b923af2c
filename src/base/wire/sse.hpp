#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tazuna {

inline constexpr std::size_t max_sse_event_bytes = std::size_t{8} << 20;

// Reads server-sent events from bytes that may be split anywhere.
class SseReader {
 public:
  // With `bare_lines` each line is an event of its own, as in NDJSON.
  explicit SseReader(bool bare_lines = false) : bare_lines_(bare_lines) {}

  void feed(std::string_view bytes);
  // The data of the next whole event.
  std::optional<std::string> next();
  // Whether the unfinished event is over the limit. Ask once next() has nothing more.
  bool overflowed() const { return unread_.size() - start_ + data_.size() > max_sse_event_bytes; }

 private:
  bool bare_lines_;
  std::string unread_;
  std::size_t start_ = 0;
  std::size_t searched_ = 0;  // so that a long line is searched once, however it is split
  std::string data_;
};

}  // namespace tazuna
