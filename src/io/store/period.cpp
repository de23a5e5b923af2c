#include "io/store/period.hpp"

#include <fmt/core.h>

#include <utility>

namespace tazuna {
namespace {

constexpr std::int64_t usual_steps = 60;

// Totals are kept by UTC's hours. Where a day begins within one, as in India, it counts from the
// next, so that it has the right date.
std::int64_t first_hour_of(Date date, const TimeZone& zone) {
  return start_of_span(spans.hour, zone.start_of(date) + spans.hour.count() - 1);
}

}  // namespace

Period::Period(Duration its_length, std::int64_t now_unix_ms, TimeZone its_zone)
    : length(its_length),
      zone(std::move(its_zone)),
      span(length <= max_period_by_minute ? spans.minute : spans.hour),
      start_unix_ms(length <= max_period_by_hour
                        ? start_of_span(span, now_unix_ms - length.count())
                        : first_hour_of(zone.date_at(now_unix_ms - length.count()), zone)),
      end_unix_ms(now_unix_ms) {}

std::vector<std::int64_t> Period::steps() const {
  const bool is_by_day = length > max_period_by_hour;
  const std::int64_t unit = (is_by_day ? spans.day : span).count();
  const std::int64_t units_a_step = ((length.count() - 1) / (usual_steps * unit)) + 1;
  std::vector<std::int64_t> starts;
  for (std::int64_t start = start_unix_ms; start <= end_unix_ms;) {
    starts.push_back(start);
    start = is_by_day ? first_hour_of(zone.date_at(start) + std::chrono::days(units_a_step), zone)
                      : start + (units_a_step * unit);
  }
  return starts;
}

// Whole days are read from their own totals, which are far fewer.
const std::string& Period::condition() {
  static const std::string sql = fmt::format(
      "(span_ms = ?1 AND start_unix_ms >= ?2 AND start_unix_ms < (?2 + {0} - 1) / {0} * {0} "
      "OR span_ms = {0} AND start_unix_ms >= ?2)",
      spans.day.count());
  return sql;
}

}  // namespace tazuna
