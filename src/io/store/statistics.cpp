#include "io/store/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/util/account.hpp"
#include "base/wire/json_writer.hpp"
#include "io/store/thoughts.hpp"
#include "io/store/usage.hpp"

namespace tazuna {
namespace {

constexpr std::string_view usage_sums = R"sql(
    sum(requests), sum(CASE WHEN status IN ('ok', 'cancelled') THEN 0 ELSE requests END),
    sum(prompt_tokens), sum(thinking_tokens), sum(answer_tokens),
    CAST(sum(waited_ms) AS BIGINT) / CAST(sum(requests) AS BIGINT), max(max_waited_ms))sql";
constexpr std::string_view is_theirs =
    "?3 IN ('', username) AND ?4 IN ('', end_user) AND ?5 IN ('', team)";

Report usage_report(std::vector<Report::Column> before, std::vector<Report::Column> after = {}) {
  for (const char* name : {"requests", "errors", "prompt_tokens", "thinking_tokens",
                           "answer_tokens", "mean_wait_ms", "max_wait_ms"}) {
    before.push_back({name});
  }
  before.insert(before.end(), after.begin(), after.end());
  return {std::move(before)};
}

// What the totals cannot say of a user.
void add_from_settings(const Report& report, Report::Row& row, const Settings& settings,
                       ByName<std::vector<ThoughtCount>>& counts) {
  const auto cell = [&](std::string_view name) -> std::string& {
    return row[report.index_of(name)];
  };
  const std::string& user = cell("user");
  const auto ceilings = find_ceilings(counts[account_of(user, cell("end_user"))], settings, user);
  std::optional<Tokens> suggested;
  for (const CeilingFinding& it : ceilings) suggested = std::max(suggested, it.suggested_max());
  cell("suggested_max") = cell_of(suggested);
  cell("ceilings") = to_json(ceilings);
  const Profile* profile = settings.find_profile(user, cell("profile"));
  if (profile != nullptr && cell("team").empty()) cell("team") = profile->limits.team_name();
}

}  // namespace

Stored<Report> report_users(Database& database, const Period& period, const Settings& settings,
                            UserRows rows, const std::string& team) {
  const bool by_end_user = rows == UserRows::by_end_user;
  // Ids are of one length, so the greatest of these texts ends in the latest profile.
  auto users = database.query(
      fmt::format(
          R"sql(
        SELECT username, substr(max(last_id || profile), length(max(last_id)) + 1), {0},
               sum(CASE WHEN thought_end = 'none' THEN 0 ELSE requests END),
               sum(CASE WHEN thought_end = 'ceiling' THEN requests ELSE 0 END), '',
               sum(generated_tokens), sum(cached_tokens), sum(reread_tokens),
               sum(early_exit_tokens - trial_tokens), sum(would_save_tokens), sum(audited_stops),
               sum(changed_answers), sum(observed), max(team), {1}, ''
        FROM {2} WHERE {3} AND ?3 IN ('', team) {4}
        ORDER BY sum(prompt_tokens + thinking_tokens + answer_tokens) DESC, username)sql",
          usage_sums, by_end_user ? "end_user" : "''",
          by_end_user ? "member_totals" : totals_for({.team = team}), Period::condition(),
          by_end_user ? "AND end_user <> '' GROUP BY username, end_user" : "GROUP BY username"),
      {period.span.count(), period.start_unix_ms, team});
  if (!users) return std::unexpected(users.error());
  auto counts = count_thoughts(database, period, "", by_end_user);
  if (!counts) return std::unexpected(counts.error());

  using enum Report::Kind;
  Report report = usage_report({{"user", text}, {"profile", text}}, {{"thoughts"},
                                                                     {"at_ceiling"},
                                                                     {"suggested_max"},
                                                                     {"generated_tokens"},
                                                                     {"cached_tokens"},
                                                                     {"reread_tokens"},
                                                                     {"early_exit_tokens"},
                                                                     {"would_save_tokens"},
                                                                     {"audited_stops"},
                                                                     {"changed_answers"},
                                                                     {"observed"},
                                                                     {"team", optional_text},
                                                                     {"end_user", optional_text},
                                                                     {"ceilings", json}});
  report.rows = *std::move(users);
  for (Report::Row& row : report.rows) add_from_settings(report, row, settings, *counts);
  return report;
}

Stored<Report> report_teams(Database& database, const Period& period, const Settings& settings) {
  const auto rows =
      database.query(fmt::format("SELECT team, count(DISTINCT username), {} FROM member_totals "
                                 "WHERE {} AND team <> '' GROUP BY team",
                                 usage_sums, Period::condition()),
                     {period.span.count(), period.start_unix_ms});
  if (!rows) return std::unexpected(rows.error());
  Quotas quotas;
  quotas.set_timezone(period.zone);
  if (const auto loaded = load_usage(database, quotas); !loaded)
    return std::unexpected(loaded.error());

  Report report = usage_report({{"team", Report::Kind::text}, {"users"}});
  ByName<Report::Row> by_team;
  for (const auto& [name, team] : settings.teams) by_team[name].assign(report.columns.size(), "0");
  for (const Database::Row& row : *rows) by_team[row[0]] = row;
  for (auto& [name, row] : by_team) {
    row[0] = name;
    const auto known = settings.teams.find(name);
    const Limits limits{.team = known == settings.teams.end() ? TeamLimits{name} : known->second};
    for (const TokenQuota& quota : quotas.token_quotas("", limits, period.end_unix_ms)) {
      if (quota.is_of_team)
        row.insert(row.end(), {std::to_string(quota.used), cell_of(quota.limit)});
    }
    report.rows.push_back(std::move(row));
  }
  report.columns.insert(
      report.columns.end(),
      {{"tokens_today"}, {"tokens_per_day"}, {"tokens_this_month"}, {"tokens_per_month"}});
  return report;
}

Stored<Report> report_history(Database& database, const Period& period, const Whose& whose) {
  const std::string sql = fmt::format(
      "SELECT {} FROM {} WHERE span_ms = ?1 AND start_unix_ms >= ?2 AND start_unix_ms < ?6 AND {}",
      usage_sums, totals_for(whose), is_theirs);
  const std::vector<std::int64_t> starts = period.steps();
  Report report = usage_report({{"start", Report::Kind::time}});
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const std::int64_t end = i + 1 < starts.size() ? starts[i + 1] : INT64_MAX;
    auto sums = database.query(
        sql, {period.span.count(), starts[i], whose.user, whose.end_user, whose.team, end});
    if (!sums) return std::unexpected(sums.error());
    Report::Row& row = report.rows.emplace_back(std::move(sums->front()));
    std::ranges::replace(row, std::string(), "0");
    row.insert(row.begin(), std::to_string(starts[i]));
  }
  return report;
}

Stored<std::string> report_savings(Database& database, const Period& period, const Whose& whose) {
  // Totals from before stops were counted take each cancel for one.
  const auto rows = database.query(
      fmt::format(R"sql(
        WITH it AS MATERIALIZED (
          SELECT status, thought_end, sum(requests) AS turns, sum(resumes) AS resumes,
                 sum(saved_tokens) AS saved, sum(thinking_tokens) AS thought,
                 sum(coalesce(stops, requests)) AS stops,
                 sum(coalesce(stopped_tokens, thinking_tokens + answer_tokens)) AS stopped,
                 sum(early_exit_tokens) AS spared, sum(trial_tokens) AS trials,
                 sum(audited_stops) AS audited, sum(changed_answers) AS changed,
                 sum(would_save_tokens) AS would_save, sum(estimated) AS estimated
          FROM {} WHERE {} AND {} GROUP BY 1, 2)
        SELECT * FROM
          (SELECT sum(resumes), sum(saved) FROM it WHERE status = 'ok') AS resumed,
          (SELECT sum(turns), sum(thought) FROM it
           WHERE status = 'ok' AND thought_end IN ('ceiling', 'busy', 'unfinished')) AS closed,
          (SELECT sum(turns), sum(thought) FROM it
           WHERE status = 'ok' AND thought_end = 'loop') AS looped,
          (SELECT sum(stops), sum(stopped) FROM it WHERE status = 'cancelled') AS cancelled,
          (SELECT sum(turns) FROM it WHERE status = 'ok' AND thought_end = 'settled') AS settled,
          (SELECT sum(spared - trials), sum(trials), sum(audited), sum(changed), sum(would_save),
                  sum(estimated) FROM it) AS overall)sql",
                  totals_for(whose), Period::condition(), is_theirs),
      {period.span.count(), period.start_unix_ms, whose.user, whose.end_user, whose.team});
  if (!rows) return std::unexpected(rows.error());

  auto cell = rows->front().begin();
  const auto take = [&](std::initializer_list<std::string_view> names) {
    JsonObject object;
    for (const std::string_view name : names) object.number(name, number_in(*cell++));
    return object.close();
  };
  JsonObject savings;
  for (const char* by : {"resume", "closing", "loop_breaking", "cancel"}) {
    savings.raw(by, take({"turns", "tokens"}));
  }
  savings.raw("early_exit", take({"turns", "tokens", "trial_tokens", "audited_stops",
                                  "changed_answers", "would_save_tokens"}));
  return savings.number("estimated_turns", number_in(*cell)).close();
}

Stored<std::string> latest_profile(Database& database, const Period& period,
                                   std::string_view user) {
  const auto rows = database.query(
      fmt::format(
          "SELECT profile FROM totals WHERE {} AND username = ?3 ORDER BY last_id DESC LIMIT 1",
          Period::condition()),
      {period.span.count(), period.start_unix_ms, user});
  if (!rows) return std::unexpected(rows.error());
  return rows->empty() ? "" : rows->front().front();
}

}  // namespace tazuna
