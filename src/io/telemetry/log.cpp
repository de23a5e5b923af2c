#include "io/telemetry/log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/util/text.hpp"
#include "io/telemetry/sink.hpp"

namespace tazuna {
namespace {

bool writes_json = false;  // set once, before any other thread starts
std::atomic<bool> is_silent = false;
std::atomic<std::int64_t> dropped_lines = 0;

bool needs_quotes(std::string_view text) {
  return std::ranges::any_of(
      text, [](char c) { return c <= ' ' || c > '~' || c == '"' || c == '=' || c == '\\'; });
}

}  // namespace

void set_log_format(LogFormat format) {
  writes_json = format == LogFormat::json;
}

void silence_log() {
  is_silent = true;
}

LogLine::LogLine(std::string_view message)
    : line_(writes_json ? R"("message":)" + json_string(as_utf8(message)) : printable(message)) {}

LogLine& LogLine::with(std::string_view name, std::string_view text) {
  if (text.empty()) return *this;
  if (writes_json) {
    append_json_string(begin_field(name), as_utf8(text));
  } else if (needs_quotes(text)) {
    begin_field(name) += printable(json_string(text));
  } else {
    begin_field(name) += text;
  }
  return *this;
}

LogLine& LogLine::with(std::string_view name, std::int64_t number) {
  begin_field(name) += std::to_string(number);
  return *this;
}

std::string& LogLine::begin_field(std::string_view name) {
  return line_.append(writes_json ? ",\"" : " ").append(name).append(writes_json ? "\":" : "=");
}

void LogLine::write(std::string_view level) {
  if (is_silent) return;
  const std::int64_t dropped = dropped_lines.exchange(0);
  if (dropped > 0) with("dropped_lines", dropped);
  const std::string time =
      utc_time(std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1));
  const std::string line =
      writes_json ? fmt::format(R"({{"time":"{}","level":"{}",{}}}{})", time, level, line_, '\n')
                  : fmt::format("{} {} {}\n", time, level, line_);
  if (!write_to_log(line)) dropped_lines += dropped + 1;
}

}  // namespace tazuna
