#include "io/store/totals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "io/store/thoughts.hpp"

namespace tazuna {
namespace {

struct Sums {
  void add(const LedgerRow& row) {
    ++requests;
    prompt_tokens += row.tally.prompt_tokens;
    thinking_tokens += row.tally.new_thinking_tokens();
    answer_tokens += row.tally.new_answer_tokens();
    resumes += row.tally.saved_tokens > 0 ? 1 : 0;
    saved_tokens += row.tally.saved_tokens;
    generated_tokens += row.generated_tokens();
    add_if_known(cached_tokens, row.tally.cached_tokens);
    add_if_known(reread_tokens, row.tally.reread_tokens);
    if (row.tally.early_exit) add(*row.tally.early_exit);
    observed += row.observed.empty() ? 0 : 1;
    estimated += row.tally.is_estimated ? 1 : 0;
    preempted += row.tally.has_leg_that_ended(LegEnd::preempted) ? 1 : 0;
    if (row.status == Status::cancelled && row.tally.has_leg_that_ended(LegEnd::cancelled)) {
      ++stops;
      stopped_tokens += row.tally.new_thinking_tokens() + row.tally.new_answer_tokens();
    }
    waited += row.waited;
    max_waited = std::max(max_waited, row.waited);
    max_took = std::max(max_took, row.took);
    if (first_id.empty() || row.id < first_id) first_id = row.id;
    last_id = std::max<std::string_view>(last_id, row.id);
  }

  void add(const EarlyExitOutcome& outcome) {
    trial_tokens += outcome.trial_tokens;
    early_exit_tokens += outcome.spared_tokens;
    if (const auto stop = outcome.audited_stop()) {
      ++audited_stops;
      changed_answers += stop->changed ? 1 : 0;
      would_save_tokens += stop->spared_tokens;
    }
  }

  std::int64_t requests = 0;
  Tokens prompt_tokens = 0;
  Tokens thinking_tokens = 0;
  Tokens answer_tokens = 0;
  std::int64_t resumes = 0;
  Tokens saved_tokens = 0;
  Tokens generated_tokens = 0;
  std::optional<Tokens> cached_tokens;
  std::optional<Tokens> reread_tokens;
  Tokens trial_tokens = 0;
  Tokens early_exit_tokens = 0;
  std::int64_t audited_stops = 0;
  std::int64_t changed_answers = 0;
  Tokens would_save_tokens = 0;
  std::int64_t observed = 0;
  std::int64_t estimated = 0;
  std::int64_t preempted = 0;
  std::int64_t stops = 0;  // cancels that stopped an engine
  Tokens stopped_tokens = 0;
  Duration waited = {};
  Duration max_waited = {};
  Duration max_took = {};
  std::string_view first_id;
  std::string_view last_id;
};

using Text = std::string_view;
// The last two, the end user and the team, are empty in `totals`.
using Group =
    std::tuple<std::int64_t, Text, Text, Text, Text, Status, Text, ThoughtEnd, Text, Text>;

std::string add_sums_sql(Text table, Text more_keys, std::size_t value_count) {
  std::string sql = fmt::format(R"sql(
      INSERT INTO {} AS old VALUES ({})
      ON CONFLICT (span_ms, start_unix_ms, username, profile, model, client, status, error,
                   thought_end{}) DO UPDATE SET requests = old.requests + excluded.requests)sql",
                                table, fmt::join(std::vector(value_count, '?'), ", "), more_keys);
  for (const char* sum :
       {"prompt_tokens", "thinking_tokens", "answer_tokens", "resumes", "saved_tokens", "waited_ms",
        "generated_tokens", "trial_tokens", "early_exit_tokens", "audited_stops", "changed_answers",
        "would_save_tokens", "observed", "estimated", "preempted", "stops", "stopped_tokens"}) {
    sql += fmt::format(", {0} = old.{0} + excluded.{0}", sum);
  }
  for (const char* maybe_null : {"cached_tokens", "reread_tokens"}) {
    sql +=
        fmt::format(", {0} = coalesce(old.{0} + excluded.{0}, old.{0}, excluded.{0})", maybe_null);
  }
  for (const std::string_view bound : {"max_waited_ms", "max_took_ms", "first_id", "last_id"}) {
    sql +=
        fmt::format(", {0} = CASE WHEN old.{0} {1} excluded.{0} THEN old.{0} ELSE excluded.{0} END",
                    bound, bound == "first_id" ? '<' : '>');
  }
  return sql;
}

Stored<> add_sums(Database& database, Duration span, const Group& group, const Sums& sums) {
  const auto& [minute, user, profile, model, client, status, error, thought_end, end_user, team] =
      group;
  std::vector<Database::Value> values = {span.count(),
                                         start_of_span(span, minute),
                                         user,
                                         profile,
                                         model,
                                         client,
                                         name_of(status),
                                         error,
                                         name_of(thought_end),
                                         sums.requests,
                                         sums.prompt_tokens,
                                         sums.thinking_tokens,
                                         sums.answer_tokens,
                                         sums.resumes,
                                         sums.saved_tokens,
                                         sums.waited.count(),
                                         sums.max_waited.count(),
                                         sums.max_took.count(),
                                         sums.first_id,
                                         sums.last_id,
                                         sums.generated_tokens,
                                         sums.cached_tokens,
                                         sums.reread_tokens,
                                         sums.trial_tokens,
                                         sums.early_exit_tokens,
                                         sums.audited_stops,
                                         sums.changed_answers,
                                         sums.would_save_tokens,
                                         sums.observed,
                                         sums.estimated,
                                         sums.preempted,
                                         sums.stops,
                                         sums.stopped_tokens};
  if (end_user.empty() && team.empty()) {
    static const std::string sql = add_sums_sql("totals", "", values.size());
    return database.driver().scan(sql, values, {});
  }
  values.insert(values.end(), {end_user, team});
  static const std::string sql = add_sums_sql("member_totals", ", end_user, team", values.size());
  return database.driver().scan(sql, values, {});
}

}  // namespace

std::string_view totals_for(const Whose& whose) {
  return whose.end_user.empty() && whose.team.empty()
             ? "(SELECT *, '' AS end_user, '' AS team FROM totals) AS of_all"
             : "member_totals";
}

// Summed here first, since a busy gateway's batch holds many rows of few groups.
Stored<> add_to_totals(Database& database, std::span<const LedgerRow* const> rows) {
  std::map<Group, Sums> groups;
  for (const LedgerRow* row : rows) {
    const auto add = [&](Text end_user, Text team) {
      groups[{start_of_span(spans.minute, row->arrived_unix_ms), row->user, row->profile,
              row->model, row->client, row->status, row->error, row->tally.thought_end, end_user,
              team}]
          .add(*row);
    };
    add("", "");
    if (!row->end_user.empty() || !row->team.empty()) add(row->end_user, row->team);
  }
  for (const Duration span : all_spans) {
    for (const auto& [group, sums] : groups) {
      if (auto done = add_sums(database, span, group, sums); !done) return done;
    }
  }
  return add_to_thought_totals(database, rows);
}

Stored<> prune_totals(Database& database, std::int64_t oldest_unix_ms, std::int64_t now_unix_ms) {
  for (const Duration span : all_spans) {
    const std::int64_t needed =
        span == spans.minute ? now_unix_ms - max_period_by_minute.count() : 0;
    const std::int64_t first_kept = start_of_span(span, std::max(oldest_unix_ms, needed));
    for (const std::string table :
         {"totals", "member_totals", "thought_totals", "ceiling_totals"}) {
      Stored<> done =
          database.change("DELETE FROM " + table + " WHERE span_ms = ? AND start_unix_ms < ?",
                          {span.count(), first_kept});
      if (!done) return done;
    }
  }
  return {};
}

}  // namespace tazuna
