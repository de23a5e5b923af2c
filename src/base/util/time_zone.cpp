#include "base/util/time_zone.hpp"

#include <unicode/basictz.h>
#include <unicode/timezone.h>

#include <memory>

namespace tazuna {
namespace {

using std::chrono::milliseconds;

std::unique_ptr<icu::TimeZone> icu_zone(std::string_view name) {
  return std::unique_ptr<icu::TimeZone>(
      icu::TimeZone::createTimeZone(icu::UnicodeString::fromUTF8(name)));
}

}  // namespace

Date first_of_month(Date date) {
  const std::chrono::year_month_day day(date);
  return day.year() / day.month() / 1;
}

Date first_of_next_month(Date date) {
  return std::chrono::year_month_day(first_of_month(date)) + std::chrono::months(1);
}

std::optional<TimeZone> TimeZone::named(std::string_view name) {
  // ICU also takes its own abbreviations and offsets, such as BST, which is Bangladesh there.
  const bool is_iana_name = name.contains('/') || name == "UTC";
  if (!is_iana_name || *icu_zone(name) == icu::TimeZone::getUnknown()) return std::nullopt;
  return TimeZone(std::string(name));
}

Date TimeZone::date_at(std::int64_t unix_ms) const {
  std::int32_t standard = 0;
  std::int32_t daylight = 0;
  UErrorCode status = U_ZERO_ERROR;
  icu_zone(name_)->getOffset(static_cast<UDate>(unix_ms), UBool{0}, standard, daylight, status);
  return Date(std::chrono::floor<std::chrono::days>(milliseconds(unix_ms + standard + daylight)));
}

std::int64_t TimeZone::start_of(Date date) const {
  const std::int64_t midnight = milliseconds(date.time_since_epoch()).count();
  std::int32_t standard = 0;
  std::int32_t daylight = 0;
  UErrorCode status = U_ZERO_ERROR;
  dynamic_cast<const icu::BasicTimeZone&>(*icu_zone(name_))
      .getOffsetFromLocal(static_cast<UDate>(midnight), UCAL_TZ_LOCAL_FORMER, UCAL_TZ_LOCAL_FORMER,
                          standard, daylight, status);
  return midnight - standard - daylight;
}

}  // namespace tazuna
