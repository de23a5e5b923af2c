#include "io/store/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

namespace tazuna {
namespace {

constexpr std::int64_t history_steps = 60;
constexpr std::int64_t thoughts_per_tolerated_cut = 10;

// Whole days are read from their own totals, which are far fewer.
const std::string& in_period() {
  static const std::string condition = fmt::format(
      "(span_ms = ?1 AND start_unix_ms >= ?2 AND start_unix_ms < (?2 + {0} - 1) / {0} * {0} "
      "OR span_ms = {0} AND start_unix_ms >= ?2)",
      spans.day.count());
  return condition;
}

constexpr std::string_view usage_sums = R"sql(
    sum(requests), sum(CASE WHEN status IN ('ok', 'cancelled') THEN 0 ELSE requests END),
    sum(prompt_tokens), sum(thinking_tokens), sum(answer_tokens),
    CAST(sum(waited_ms) AS BIGINT) / CAST(sum(requests) AS BIGINT), max(max_waited_ms))sql";

Report usage_report(std::vector<Report::Column> columns) {
  for (const char* name : {"requests", "errors", "prompt_tokens", "thinking_tokens",
                           "answer_tokens", "mean_wait_ms", "max_wait_ms"}) {
    columns.push_back({name});
  }
  return {std::move(columns)};
}

// How many of each user's thoughts reached which ceiling.
using Ceilings = std::map<Tokens, std::int64_t>;

// The two cells that follow a user's count of thoughts.
Report::Row about_ceilings(const Report::Row& row, std::int64_t thoughts, const Ceilings& ceilings,
                           const Settings& settings) {
  const auto profile = settings.profiles.find(row[1]);
  const Tokens max =
      profile == settings.profiles.end() ? max_token_count : profile->second.thinking.max;
  std::int64_t at_ceiling = 0;
  std::int64_t at_max = 0;  // Raising it would not help with a client's ceiling, or an earlier one.
  for (const auto& [ceiling, count] : ceilings) {
    at_ceiling += count;
    at_max += ceiling >= max ? count : 0;
  }
  return {std::to_string(at_ceiling),
          at_max * thoughts_per_tolerated_cut > thoughts ? std::to_string(2 * max) : ""};
}

}  // namespace

Stored<Report> report_users(Database& database, const Period& period, const Settings& settings) {
  const std::initializer_list<Database::Value> bounds = {period.span.count(), period.start_unix_ms};
  // Ids are of one length, so the greatest of these texts ends in the latest profile.
  auto users = database.query(
      fmt::format(
          R"sql(SELECT username, substr(max(last_id || profile), length(max(last_id)) + 1), {},
                               sum(CASE WHEN thought_end = 'none' THEN 0 ELSE requests END),
                               sum(generated_tokens), sum(cached_tokens), sum(reread_tokens),
                               sum(early_exit_tokens - trial_tokens), sum(would_save_tokens),
                               sum(audited_stops), sum(changed_answers)
                        FROM totals WHERE {} GROUP BY username
                        ORDER BY sum(prompt_tokens + thinking_tokens + answer_tokens) DESC, username)sql",
          usage_sums, in_period()),
      bounds);
  if (!users) return std::unexpected(users.error());
  const auto thoughts =
      database.query(fmt::format("SELECT username, reached_ceiling, sum(thoughts) FROM "
                                 "thought_totals WHERE {} AND reached_ceiling > 0 GROUP BY 1, 2",
                                 in_period()),
                     bounds);
  if (!thoughts) return std::unexpected(thoughts.error());
  ByName<Ceilings> ceilings;
  for (const Database::Row& row : *thoughts) {
    ceilings[row[0]][number_in(row[1])] = number_in(row[2]);
  }

  Report report = usage_report({{"user", Report::Kind::text}, {"profile", Report::Kind::text}});
  const auto thoughts_column = std::ssize(report.columns);
  report.columns.insert(report.columns.end(), {{"thoughts"},
                                               {"at_ceiling"},
                                               {"suggested_max"},
                                               {"generated_tokens"},
                                               {"cached_tokens"},
                                               {"reread_tokens"},
                                               {"early_exit_tokens"},
                                               {"would_save_tokens"},
                                               {"audited_stops"},
                                               {"changed_answers"}});
  report.rows = *std::move(users);
  for (Report::Row& row : report.rows) {
    const auto thought_count = row.begin() + thoughts_column;
    const Report::Row cells =
        about_ceilings(row, number_in(*thought_count), ceilings[row[0]], settings);
    row.insert(thought_count + 1, cells.begin(), cells.end());
  }
  return report;
}

Stored<Report> report_history(Database& database, const Period& period, std::string_view user) {
  const std::int64_t span = period.span.count();
  const std::int64_t step = (((period.length.count() - 1) / (history_steps * span)) + 1) * span;
  auto rows = database.query(fmt::format(R"sql(SELECT start_unix_ms - (start_unix_ms - ?2) % ?4, {}
                        FROM totals WHERE span_ms = ?1 AND start_unix_ms >= ?2 AND ?3 IN ('', username)
                        GROUP BY 1 ORDER BY 1)sql",
                                         usage_sums),
                             {span, period.start_unix_ms, user, step});
  if (!rows) return std::unexpected(rows.error());

  Report report = usage_report({{"start", Report::Kind::time}});
  auto next = rows->begin();
  for (std::int64_t start = period.start_unix_ms; start <= period.end_unix_ms; start += step) {
    Report::Row& row = report.rows.emplace_back(report.columns.size(), "0");
    row[0] = std::to_string(start);
    if (next != rows->end() && next->front() == row[0]) row = std::move(*next++);
  }
  return report;
}

Stored<Report> report_savings(Database& database, const Period& period, std::string_view user) {
  auto rows = database.query(fmt::format(R"sql(
        WITH it AS MATERIALIZED (
          SELECT status, thought_end, sum(requests) AS turns, sum(resumes) AS resumes,
                 sum(saved_tokens) AS saved, sum(thinking_tokens) AS thought,
                 sum(answer_tokens) AS answer
          FROM totals WHERE {} AND ?3 IN ('', username) GROUP BY 1, 2)
        SELECT 'resume', sum(resumes), sum(saved) FROM it WHERE status = 'ok'
        UNION ALL SELECT 'closing', sum(turns), sum(thought) FROM it
          WHERE status = 'ok' AND thought_end IN ('ceiling', 'busy', 'unfinished')
        UNION ALL SELECT 'loop_breaking', sum(turns), sum(thought) FROM it
          WHERE status = 'ok' AND thought_end = 'loop'
        UNION ALL SELECT 'cancel', sum(turns), sum(thought + answer) FROM it
          WHERE status = 'cancelled')sql",
                                         in_period()),
                             {period.span.count(), period.start_unix_ms, user});
  if (!rows) return std::unexpected(rows.error());
  for (Database::Row& row : *rows) {
    if (row[1].empty()) row[1] = row[2] = "0";
  }
  return Report{{{"by", Report::Kind::text}, {"turns"}, {"tokens"}}, *std::move(rows)};
}

Stored<Report> report_early_exit(Database& database, const Period& period, std::string_view user) {
  auto rows = database.query(fmt::format(R"sql(
        SELECT sum(CASE WHEN thought_end = 'settled' AND status = 'ok' THEN requests ELSE 0 END),
               sum(early_exit_tokens - trial_tokens), sum(trial_tokens), sum(audited_stops),
               sum(changed_answers), sum(would_save_tokens)
        FROM totals WHERE {} AND ?3 IN ('', username))sql",
                                         in_period()),
                             {period.span.count(), period.start_unix_ms, user});
  if (!rows) return std::unexpected(rows.error());
  std::ranges::replace(rows->front(), std::string(), "0");
  return Report{{{"turns"},
                 {"tokens"},
                 {"trial_tokens"},
                 {"audited_stops"},
                 {"changed_answers"},
                 {"would_save_tokens"}},
                *std::move(rows)};
}

Stored<Report> report_thoughts(Database& database, const Period& period, std::string_view user) {
  const auto rows = database.query(
      fmt::format(
          R"sql(SELECT bin, sum(thoughts), sum(CASE WHEN reached_ceiling > 0 THEN thoughts ELSE 0 END)
                        FROM thought_totals WHERE {} AND username = ?3 GROUP BY 1 ORDER BY 1)sql",
          in_period()),
      {period.span.count(), period.start_unix_ms, user});
  if (!rows) return std::unexpected(rows.error());
  Report report{{{"from"}, {"to"}, {"thoughts"}, {"at_ceiling"}}};
  for (const Database::Row& row : *rows) {
    while (number_in(rows->front()[0]) + std::ssize(report.rows) <= number_in(row[0])) {
      const std::int64_t bin = number_in(rows->front()[0]) + std::ssize(report.rows);
      report.rows.push_back({std::to_string(thought_bin_start(bin)),
                             std::to_string(thought_bin_start(bin + 1)), "0", "0"});
    }
    report.rows.back()[2] = row[1];
    report.rows.back()[3] = row[2];
  }
  return report;
}

Stored<std::string> latest_profile(Database& database, const Period& period,
                                   std::string_view user) {
  const auto rows = database.query(
      fmt::format(
          "SELECT profile FROM totals WHERE {} AND username = ?3 ORDER BY last_id DESC LIMIT 1",
          in_period()),
      {period.span.count(), period.start_unix_ms, user});
  if (!rows) return std::unexpected(rows.error());
  return rows->empty() ? "" : rows->front().front();
}

}  // namespace tazuna
