// ledger STORE ROWS
// Fills a new store with 90 days of turns by 40 users, and times each of the dashboard's queries.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <random>

#include "io/net/clock.hpp"
#include "io/store/ledger.hpp"
#include "io/store/schema.hpp"
#include "io/store/search.hpp"
#include "io/store/statistics.hpp"
#include "io/store/thoughts.hpp"

namespace tazuna {
namespace {

using namespace std::chrono_literals;

constexpr Duration history = 90 * 24h;
constexpr std::int64_t batch_rows = 20'000;

LedgerRow some_turn(std::int64_t arrived, std::int64_t serial, std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  const int user = below(40);
  LedgerRow row{.id = fmt::format("{}{:012x}", id_prefix(arrived), serial),
                .arrived_unix_ms = arrived,
                .user = fmt::format("user{}", user),
                .profile = "editor",
                .path = "/v1/chat/completions",
                .client = user % 2 == 0 ? "copilot" : "other",
                .model = below(4) == 0 ? "small" : "qwen3",
                .status = below(20) == 0 ? static_cast<Status>(below(5)) : Status::ok};
  if (row.status == Status::failed) row.error = below(1000) == 0 ? "judge_failed" : "engine_failed";
  row.took = Duration(below(1000) == 0 ? below(600'000) : below(20'000));
  row.tally = {.prompt_tokens = below(9000),
               .thinking_tokens = 1 + below(1U << below(14)),
               .ceiling = 8000,
               .thought_end = below(20) == 0 ? ThoughtEnd::ceiling : ThoughtEnd::natural,
               .legs = {{"gpu", LegEnd::finished}}};
  row.decisions.assign(4, {"thinking", "8000 tokens at first", "the profile's budget"});
  return row;
}

void fill(Database& database, std::int64_t count, std::int64_t now) {
  std::mt19937 random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same turns each run
  for (std::int64_t serial = 0; serial < count;) {
    std::vector<LedgerRow> rows;
    for (; serial < count && std::ssize(rows) < batch_rows; ++serial) {
      rows.push_back(some_turn(now - (history.count() * (count - serial) / count), serial, random));
    }
    database.transaction([&] { return insert_rows(database, rows); }).value();
  }
}

void time_query(std::string_view name, const std::function<Stored<Report>()>& query) {
  std::array<Duration, 3> times = {};
  std::size_t rows = 0;
  for (Duration& time : times) {
    const Duration start = steady_now();
    rows = query().value().rows.size();
    time = steady_now() - start;
  }
  std::ranges::sort(times);
  fmt::print("| {} | {} | {} |\n", name, rows, times[1].count());
}

int run(const std::vector<std::string>& arguments) {
  Database database = open_store(arguments.at(1)).value();
  const std::int64_t now = unix_ms_now();
  if (search_ledger(database, {})->rows.empty()) fill(database, number_in(arguments.at(2)), now);

  fmt::print("| Query | Rows | ms |\n|---|---|---|\n");
  for (const Duration length : std::array<Duration, 4>{6h, 24h, 15 * 24h, history}) {
    const Period period(length, now);
    const auto name = [&](const char* what) { return fmt::format("{}, {} h", what, length / 1h); };
    time_query(name("users"), [&] { return report_users(database, period, {}); });
    time_query(name("history"), [&] { return report_history(database, period, {}); });
    time_query(name("savings"), [&]() -> Stored<Report> {
      return Report{{}, {{report_savings(database, period, {}).value()}}};
    });
    time_query(name("thoughts"), [&] { return report_thoughts(database, period, {"user7"}); });
  }
  const std::vector<std::pair<const char*, Search>> searches = {
      {"the latest", {}},
      {"a page 45 days back", {.before_id = id_prefix(now - (history.count() / 2))}},
      {"one user's failures", {.user = "user7", .status = "failed"}},
      {"slower than 9 min", {.slower_than_ms = 540'000}},
      {"a rare error", {.words = "judge"}},
      {"words that are nowhere", {.words = "nowhere"}},
      {"a trace id", {.words = std::string(32, 'a')}}};
  for (const auto& [name, search] : searches) {
    time_query(name, [&] { return search_ledger(database, search); });
  }
  return 0;
}

}  // namespace
}  // namespace tazuna

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a benchmark may abort
  return tazuna::run({argv, argv + argc});
}
