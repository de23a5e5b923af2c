#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "formats/config/quantity.hpp"
#include "io/store/ledger.hpp"
#include "io/store/search.hpp"
#include "io/store/statistics.hpp"
#include "io/store/thoughts.hpp"
#include "support/stores.hpp"

namespace tazuna {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t now = 1'800'000'000'000;

LedgerRow turn_at(Duration ago, std::string user, int serial) {
  return {.id = fmt::format("{}{:012x}", id_prefix(now - ago.count()), serial),
          .arrived_unix_ms = now - ago.count(),
          .user = std::move(user),
          .profile = "p",
          .status = Status::ok};
}

// Three days of seeded turns, the newest first.
class Reports : public EitherStore {
 protected:
  void SetUp() override {
    EitherStore::SetUp();
    if (IsSkipped()) return;
    opened.emplace(open_store(place()).value());
    std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same turns each time
    const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
    for (int i = 0; i < 600; ++i) {
      LedgerRow& row = rows.emplace_back(
          turn_at(Duration(below(72 * 3'600'000)), i % 50 == 0 ? "Rare%" : "usual", i));
      row.status = static_cast<Status>(below(5));
      row.took = Duration(below(1000));
      row.tally.thinking_tokens = below(500);
      row.tally.thought_end = static_cast<ThoughtEnd>(below(6));
      row.tally.saved_tokens = below(2);
      if (i % 3 > 0) row.tally.legs = {{"gpu", i % 3 == 1 ? LegEnd::cancelled : LegEnd::preempted}};
      if (i % 7 < 2) row.end_user = i % 7 == 0 ? "Hanako" : "Taro";
      if (i % 5 == 0) row.team = "lab";
    }
    EXPECT_TRUE(insert_rows(*opened, std::span(rows).first(200)));
    EXPECT_TRUE(insert_rows(*opened, std::span(rows).subspan(200)));
    std::ranges::sort(rows, std::greater(), &LedgerRow::id);
  }

  void expect_pages(Search search, auto is_wanted) {
    std::vector<std::string> expected;
    for (const LedgerRow& row : rows) {
      if (is_wanted(row)) expected.push_back(row.id);
    }
    ASSERT_FALSE(expected.empty());
    std::vector<std::string> found;
    search.limit = 7;
    for (auto page = search_ledger(*opened, search); !page.value().rows.empty();
         page = search_ledger(*opened, search)) {
      for (const Report::Row& row : page->rows) found.push_back(search.before_id = row[0]);
    }
    EXPECT_EQ(found, expected);
  }

  std::optional<Database> opened;
  std::vector<LedgerRow> rows;
};

TEST_P(Reports, ASearchByWayOfTheTotalsFindsWhatAScanWould) {
  expect_pages({}, [](const LedgerRow&) { return true; });
  expect_pages({.words = "e%"}, [](const LedgerRow& it) { return it.user == "Rare%"; });
  expect_pages({.words = "hana"}, [](const LedgerRow& it) { return it.end_user == "Hanako"; });
  expect_pages({.team = "lab", .event = TurnEvent::preempted}, [](const LedgerRow& it) {
    return it.team == "lab" && it.tally.has_leg_that_ended(LegEnd::preempted);
  });
  expect_pages({.words = rows[9].id}, [&](const LedgerRow& it) { return it.id == rows[9].id; });
  expect_pages({.user = "usual", .status = "failed", .slower_than_ms = 700},
               [](const LedgerRow& it) {
                 return it.user == "usual" && it.status == Status::failed && it.took > 700ms;
               });
  expect_pages(
      {.thought_end = "loop", .since_unix_ms = now - 100'000'000}, [](const LedgerRow& it) {
        return it.tally.thought_end == ThoughtEnd::loop && it.arrived_unix_ms >= now - 100'000'000;
      });
}

TEST_P(Reports, NoCharacterOfASearchIsAWildcard) {
  for (const char* words : {"u_ual", "u%l", "!usual", "\\usual"}) {
    EXPECT_THAT(search_ledger(*opened, {.words = words}).value().rows, testing::IsEmpty()) << words;
  }
  EXPECT_EQ(Search::parse({{"search", std::string(1001, 'x')}}, false, now).error().field,
            "search");
}

TEST_P(Reports, TheTotalsOfEachSpanAddUpToTheRows) {
  for (const Duration length : std::array<Duration, 5>{1ms, 61min, 5h, 49h, 24h * 30}) {
    const Period period(length, now);
    Tokens expected = 0;
    for (const LedgerRow& row : rows) {
      expected += row.arrived_unix_ms >= period.start_unix_ms ? row.tally.thinking_tokens : 0;
    }
    const auto sum = [](const Stored<Report>& report, std::size_t column) {
      Tokens total = 0;
      for (const Report::Row& row : report.value().rows) total += number_in(row[column]);
      return total;
    };
    EXPECT_EQ(sum(report_users(*opened, period, {}), 5), expected);
    EXPECT_EQ(sum(report_history(*opened, period, {}), 4), expected);
    EXPECT_LE(report_history(*opened, period, {})->rows.size(), 61);
  }
}

TEST_P(Reports, PruningTakesOnlyWhatIsOlder) {
  ASSERT_TRUE(prune_ledger(*opened, 24h, now));
  expect_pages({}, [](const LedgerRow& it) { return it.arrived_unix_ms >= now - 24h / 1ms; });
  ASSERT_TRUE(prune_ledger(*opened, 24h, now + (72h / 1ms)));
  EXPECT_TRUE(opened->query("SELECT 1 FROM totals UNION SELECT 1 FROM thought_totals")->empty());
}

TEST_P(Reports, AHigherMaxIsSuggestedOnlyForTheOneInForce) {
  for (int i = 0; i < 2; ++i) {
    LedgerRow row = turn_at(1s, "ann", i);
    row.tally = {.thinking_tokens = 100, .ceiling = 100, .thought_end = ThoughtEnd::ceiling};
    row.thinking_max = 100;
    EXPECT_TRUE(insert_rows(*opened, {&row, 1}));
  }
  Settings settings;
  const auto suggestion = [&](Tokens max) {
    settings.profiles["p"].thinking.max = max;
    const Report report = report_users(*opened, Period(1h, now), settings).value();
    return std::ranges::find(report.rows, "ann", [](const auto& it) { return it[0]; })
        ->at(report.index_of("suggested_max"));
  };
  EXPECT_EQ(suggestion(100), "200");
  EXPECT_EQ(suggestion(200), "");
  EXPECT_EQ(suggestion(50), "");
}

TEST_P(Reports, EachCountEqualsTheListForItsPeriodInAnyZone) {
  for (const char* name : {"UTC", "Asia/Tokyo", "Asia/Kolkata", "America/New_York"}) {
    const TimeZone zone = TimeZone::named(name).value();
    for (const auto& [length, days_later] : {std::pair{"1h", 0}, {"24h", 0}, {"30d", 28}}) {
      const std::int64_t then = now + (days_later * spans.day.count());
      const Period period(parse_duration(length).value(), then, zone);
      const auto listed = [&](ByName<std::string> filters) {
        filters["period"] = length;
        return std::ssize(
            search_ledger(*opened, Search::parse(filters, true, then, zone).value()).value().rows);
      };
      const Report people = report_users(*opened, period, {}, UserRows::by_end_user).value();
      for (const Report::Row& row : people.rows) {
        EXPECT_EQ(number_in(row[2]),
                  listed({{"user", row[0]}, {"end_user", row[people.index_of("end_user")]}}));
      }
      const Report teams = report_teams(*opened, period, {}).value();
      for (const Report::Row& row : teams.rows) {
        EXPECT_EQ(number_in(row[2]), listed({{"team", row[0]}}));
      }
      const Json savings = Json::parse_or_absent(report_savings(*opened, period, {}).value());
      EXPECT_EQ(savings["cancel"]["turns"].integer(), listed({{"event", "stopped"}}));
      EXPECT_EQ(savings["resume"]["turns"].integer(),
                listed({{"event", "resumed"}, {"status", "ok"}}));
      EXPECT_EQ(savings["closing"]["turns"].integer(),
                listed({{"event", "closed"}, {"status", "ok"}}));
    }
  }
}

TEST_P(Reports, ABatchThatIsSentAgainIsCountedOnce) {
  const auto savings = [&] { return report_savings(*opened, Period(96h, now), {}).value(); };
  const std::string before = savings();
  ASSERT_TRUE(insert_rows(*opened, rows));
  EXPECT_EQ(savings(), before);
  EXPECT_FALSE(report_thoughts(*opened, Period(96h, now), {"usual"}).value().rows.empty());
  EXPECT_EQ(latest_profile(*opened, Period(96h, now), "usual"), "p");
}

INSTANTIATE_TEST_SUITE_P(Store, Reports, both_stores(), store_kind);

TEST(Period, ALongOnesStepsAreTheZonesDaysAcrossDaylightSaving) {
  const TimeZone zone = TimeZone::named("America/New_York").value();
  const std::int64_t end = zone.start_of(2026y / 11 / 10) + 5;
  Date expected = 2026y / 10 / 11;
  for (const std::int64_t start : Period(24h * 30, end, zone).steps()) {
    EXPECT_EQ(start, zone.start_of(expected));
    expected += std::chrono::days(1);
  }
  EXPECT_EQ(expected, Date(2026y / 11 / 11));
}

TEST(ThoughtBins, HoldEachLengthBetweenTheirBounds) {
  for (Tokens tokens = 1; tokens < 5000; ++tokens) {
    EXPECT_LE(thought_bin_start(thought_bin(tokens)), tokens);
    EXPECT_GT(thought_bin_start(thought_bin(tokens) + 1), tokens);
  }
}

}  // namespace
}  // namespace tazuna
