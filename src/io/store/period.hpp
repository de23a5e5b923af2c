#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "base/chat/units.hpp"
#include "base/util/time_zone.hpp"

namespace tazuna {

inline constexpr struct {
  Duration minute = std::chrono::minutes(1);
  Duration hour = std::chrono::hours(1);
  Duration day = std::chrono::days(1);
} spans;
inline constexpr std::array all_spans = {spans.minute, spans.hour, spans.day};

inline constexpr Duration max_period_by_minute = std::chrono::hours(6);
inline constexpr Duration max_period_by_hour = std::chrono::days(15);

constexpr std::int64_t start_of_span(Duration span, std::int64_t unix_ms) {
  return unix_ms - (unix_ms % span.count());
}

// The time that a report covers: until now, from the start of a minute, an hour or, for a long one,
// a day in the time zone.
struct Period {
  Period(Duration its_length, std::int64_t now_unix_ms, TimeZone its_zone = {});

  // The starts of about 60 equal steps that cover it.
  std::vector<std::int64_t> steps() const;
  // For a table of totals, with `span` as ?1 and the start as ?2.
  static const std::string& condition();

  Duration length;
  TimeZone zone;
  Duration span;  // of the totals that it is read from
  std::int64_t start_unix_ms;
  std::int64_t end_unix_ms;
};

// Whose turns a report counts. An empty name is anyone's.
struct Whose {
  std::string user = {};
  std::string end_user = {};
  std::string team = {};
};

}  // namespace tazuna
