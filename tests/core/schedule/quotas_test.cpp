#include "core/schedule/quotas.hpp"

#include <gmock/gmock.h>

#include "base/util/account.hpp"

namespace tazuna {
namespace {

using namespace std::chrono_literals;
using std::chrono::year_month_day;

std::int64_t utc(year_month_day date, std::chrono::minutes time) {
  return Duration((Date(date) + time).time_since_epoch()).count();
}

TEST(Quotas, RequestsAreCountedOverASlidingMinuteAndRefusalsAreFree) {
  const Limits limits{.requests_per_minute = 2};
  Quotas quotas;
  EXPECT_FALSE(quotas.admit("a", limits, 0));
  EXPECT_FALSE(quotas.admit("a", limits, 30'000));
  EXPECT_EQ(quotas.admit("a", limits, 59'000)->retry_after, Duration(1000));
  EXPECT_FALSE(quotas.admit("b", limits, 59'000));
  EXPECT_FALSE(quotas.admit("a", limits, 60'000));
  EXPECT_EQ(quotas.requests("a", limits, 60'000)->remaining, 0);
  quotas.refund("a", 60'000);
  EXPECT_EQ(quotas.requests("a", limits, 60'000)->remaining, 1);
}

// A day of one zone, by its first moment in UTC.
struct ZoneDay {
  const char* zone;
  std::int64_t start;
  std::chrono::hours length;
  bool ends_month;
};

TEST(Quotas, DaysAndMonthsEndAtTheZonesMidnight) {
  for (const ZoneDay& day : std::initializer_list<ZoneDay>{
           {"UTC", utc(2026y / 12 / 31, 0h), 24h, true},
           {"Asia/Tokyo", utc(2028y / 2 / 28, 15h), 24h, true},  // the 29th
           {"Asia/Tokyo", utc(2028y / 2 / 27, 15h), 24h, false},
           {"Asia/Kolkata", utc(2026y / 4 / 29, 18h + 30min), 24h, true},
           {"America/New_York", utc(2026y / 3 / 8, 5h), 23h, false},
           {"America/New_York", utc(2026y / 11 / 1, 4h), 25h, false},
           {"Europe/Berlin", utc(2024y / 3 / 30, 23h), 23h, true},
           {"Europe/Berlin", utc(2021y / 10 / 30, 22h), 25h, true},
           {"America/Havana", utc(2021y / 3 / 14, 5h), 23h, false},  // It has no midnight,
           {"America/Havana", utc(2021y / 11 / 7, 4h), 25h, false},  // and this has two.
       }) {
    SCOPED_TRACE(testing::Message() << day.zone << ' ' << day.start);
    const std::int64_t end = day.start + Duration(day.length).count();
    const Limits daily{.tokens_per_day = 100};
    const Limits monthly{.tokens_per_month = 100};
    Quotas quotas;
    quotas.set_timezone(TimeZone::named(day.zone).value());

    quotas.charge("a", {}, 60, day.start - 1);
    EXPECT_EQ(quotas.tokens("a", daily, day.start - 1)->reset, 1ms);
    EXPECT_EQ(quotas.tokens("a", daily, day.start)->remaining, 100);
    EXPECT_EQ(quotas.tokens("a", daily, day.start)->reset, day.length);

    quotas.charge("a", {}, 100, day.start);
    EXPECT_EQ(quotas.admit("a", daily, end - 1)->retry_after, 1ms);
    EXPECT_EQ(quotas.admit("a", monthly, end - 1)->retry_after == 1ms, day.ends_month);
    EXPECT_FALSE(quotas.admit("a", daily, end));
    EXPECT_EQ(quotas.admit("a", monthly, end).has_value(), !day.ends_month);
  }
}

TEST(Quotas, ATeamsTokensAreSharedAndTheRefusalNamesTheLimitThatLastsLongest) {
  const Limits limits{.tokens_per_day = 60,
                      .team = TeamLimits{.name = "lab", .tokens_per_month = 100}};
  const std::int64_t now = utc(2026y / 6 / 15, 12h);
  Quotas quotas;
  quotas.charge("ann", limits, 60, now);
  EXPECT_THAT(quotas.admit("ann", limits, now)->message,
              testing::HasSubstr("raise limits.tokens_per_day"));
  EXPECT_EQ(quotas.tokens("bob", limits, now)->remaining, 40);

  quotas.raise_peer_tokens({account_of_team("lab"), Date(2026y / 6 / 1), 40});
  quotas.raise_peer_tokens({account_of_team("lab"), Date(2026y / 5 / 31), 999});
  for (const char* user : {"ann", "bob"}) {
    EXPECT_THAT(quotas.admit(user, limits, now)->message,
                testing::HasSubstr("teams.lab.limits.tokens_per_month"));
  }
  EXPECT_EQ(quotas.token_quotas("bob", limits, now).back().used, 100);
  EXPECT_FALSE(quotas.admit("lab", {.tokens_per_month = 1}, now));
}

TEST(Quotas, BothSidesOfAMidnightAreSaved) {
  const std::int64_t midnight = utc(2026y / 6 / 15, 0h);
  Quotas quotas;
  quotas.charge("ann", {}, 1, midnight - 1);
  quotas.charge("ann", {}, 2, midnight);
  EXPECT_THAT(quotas.take_changes(), testing::ElementsAre(testing::Field(&DayUsage::tokens, 1),
                                                          testing::Field(&DayUsage::tokens, 2)));
}

}  // namespace
}  // namespace tazuna
