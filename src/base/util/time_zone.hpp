#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tazuna {

// A date of the calendar, in no particular zone.
using Date = std::chrono::sys_days;

Date first_of_month(Date date);
Date first_of_next_month(Date date);

// Where days begin. Each call takes some microseconds, and any thread may make it.
class TimeZone {
 public:
  TimeZone() = default;  // UTC
  // By its IANA name, as in Asia/Tokyo.
  static std::optional<TimeZone> named(std::string_view name);

  const std::string& name() const { return name_; }
  Date date_at(std::int64_t unix_ms) const;
  // Its first moment in Unix milliseconds, also where daylight saving skips or repeats midnight.
  std::int64_t start_of(Date date) const;

  bool operator==(const TimeZone&) const = default;

 private:
  explicit TimeZone(std::string name) : name_(std::move(name)) {}

  std::string name_ = "UTC";
};

}  // namespace tazuna
