#include "io/store/thoughts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "base/util/account.hpp"
#include "io/store/statements.hpp"

namespace tazuna {
namespace {

using Text = std::string_view;
using LengthGroup = std::tuple<std::int64_t, Text, std::int64_t, Tokens>;
using SettingGroup =
    std::tuple<std::int64_t, Text, Text, Text, Text, Tokens, Tokens, std::int64_t, Text>;

struct ThoughtSums {
  std::int64_t thoughts = 0;
  Tokens tokens = 0;
  Text last_id;
};

void add_lengths(Statements& sql, Duration span, const LengthGroup& group, std::int64_t count) {
  const auto& [minute, user, bin, reached_ceiling] = group;
  sql.run(R"sql(INSERT INTO thought_totals AS old VALUES (?, ?, ?, ?, ?, ?)
                ON CONFLICT (span_ms, start_unix_ms, username, bin, reached_ceiling)
                DO UPDATE SET thoughts = old.thoughts + excluded.thoughts)sql",
          {span.count(), start_of_span(span, minute), user, bin, reached_ceiling, count});
}

void add_settings(Statements& sql, Duration span, const SettingGroup& group,
                  const ThoughtSums& sums) {
  const auto& [minute, user, end_user, profile, model, max, context, bin, reason] = group;
  sql.run(R"sql(
      INSERT INTO ceiling_totals AS old VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (span_ms, start_unix_ms, username, end_user, profile, model, thinking_max,
                   context_size, bin, ceiling_reason)
      DO UPDATE SET thoughts = old.thoughts + excluded.thoughts, tokens = old.tokens + excluded.tokens,
        last_id = CASE WHEN old.last_id > excluded.last_id THEN old.last_id ELSE excluded.last_id END)sql",
          {span.count(), start_of_span(span, minute), user, end_user, profile, model, max, context,
           bin, reason, sums.thoughts, sums.tokens, sums.last_id});
}

}  // namespace

// The bins start at 1, 2, 3, 4, 6, 8, 12, 16 and so on.
std::int64_t thought_bin(Tokens tokens) {
  if (tokens < 2) return 0;
  const auto doublings =
      static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(tokens))) - 1;
  return (2 * doublings) - 1 + ((tokens >> (doublings - 1)) & 1);
}

Tokens thought_bin_start(std::int64_t bin) {
  return bin == 0 ? 1 : (2 + ((bin - 1) % 2)) << ((bin - 1) / 2);
}

Stored<> add_to_thought_totals(Database& database, std::span<const LedgerRow* const> rows) {
  std::map<LengthGroup, std::int64_t> lengths;
  std::map<SettingGroup, ThoughtSums> settings;
  for (const LedgerRow* row : rows) {
    const Tally& tally = row->tally;
    if (tally.thought_end == ThoughtEnd::none) continue;
    const std::int64_t minute = start_of_span(spans.minute, row->arrived_unix_ms);
    const std::int64_t bin = thought_bin(tally.thinking_tokens);
    const bool was_cut = tally.thought_end == ThoughtEnd::ceiling;
    const Text reason =
        was_cut ? ceiling_reason_names.of(tally.ceiling_reason.value_or(CeilingReason::profile))
                : "";
    ++lengths[{minute, row->user, bin, was_cut ? tally.ceiling : 0}];
    // Only advice and an end user's chart read lengths from here, and fewer rows read faster.
    const std::int64_t needed_bin = was_cut || !row->end_user.empty() ? bin : 0;
    ThoughtSums& sums =
        settings[{minute, row->user, row->end_user, row->profile, row->model, row->thinking_max,
                  tally.context_size.value_or(0), needed_bin, reason}];
    ++sums.thoughts;
    sums.tokens += tally.thinking_tokens;
    sums.last_id = std::max<Text>(sums.last_id, row->id);
  }
  Statements sql(database);
  for (const Duration span : all_spans) {
    for (const auto& [group, count] : lengths) add_lengths(sql, span, group, count);
    for (const auto& [group, sums] : settings) add_settings(sql, span, group, sums);
  }
  return sql.outcome();
}

Stored<Report> report_thoughts(Database& database, const Period& period, const Whose& whose) {
  const bool is_of_user = whose.end_user.empty();
  const auto rows = database.query(
      fmt::format("SELECT bin, sum(thoughts), sum(CASE WHEN {} THEN thoughts ELSE 0 END) FROM {} "
                  "WHERE {} AND username = ?3 AND ?4 = {} GROUP BY 1 ORDER BY 1",
                  is_of_user ? "reached_ceiling > 0" : "ceiling_reason <> ''",
                  is_of_user ? "thought_totals" : "ceiling_totals", Period::condition(),
                  is_of_user ? "''" : "end_user"),
      {period.span.count(), period.start_unix_ms, whose.user, whose.end_user});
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

Stored<ByName<std::vector<ThoughtCount>>> count_thoughts(Database& database, const Period& period,
                                                         std::string_view user, bool by_end_user) {
  const auto rows = database.query(fmt::format(R"sql(
        SELECT username, end_user, profile, model, thinking_max, context_size, ceiling_reason,
               CASE WHEN ceiling_reason = '' THEN 0 ELSE bin END,
               sum(thoughts), sum(tokens), max(last_id)
        FROM ceiling_totals WHERE {} AND ?3 IN ('', username) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8)sql",
                                               Period::condition()),
                                   {period.span.count(), period.start_unix_ms, user});
  if (!rows) return std::unexpected(rows.error());
  ByName<std::vector<ThoughtCount>> counts;
  for (const Database::Row& row : *rows) {
    counts[account_of(row[0], by_end_user ? row[1] : "")].push_back(
        {.profile = row[2],
         .model = row[3],
         .max = number_in(row[4]),
         .context_size = number_in(row[5]),
         .cut_by = ceiling_reason_names.find(row[6]),
         .thoughts = number_in(row[8]),
         .tokens = number_in(row[9]),
         .last_id = row[10]});
  }
  return counts;
}

}  // namespace tazuna
