#include "io/store/totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

namespace tazuna {
namespace {

constexpr Duration max_period_by_minute = std::chrono::hours(6);
constexpr Duration max_period_by_hour = std::chrono::days(15);

std::int64_t start_of(Duration span, std::int64_t unix_ms) {
  return unix_ms - (unix_ms % span.count());
}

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
  Duration waited = {};
  Duration max_waited = {};
  Duration max_took = {};
  std::string_view first_id;
  std::string_view last_id;
};

using Text = std::string_view;
using Group = std::tuple<std::int64_t, Text, Text, Text, Text, Status, Text, ThoughtEnd>;
using ThoughtGroup = std::tuple<std::int64_t, Text, std::int64_t, Tokens>;

const std::string& add_sums_sql() {
  static const std::string sql = [] {
    std::string text = R"sql(
        INSERT INTO totals
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (span_ms, start_unix_ms, username, profile, model, client, status, error,
                     thought_end) DO UPDATE SET requests = totals.requests + excluded.requests)sql";
    for (const char* sum :
         {"prompt_tokens", "thinking_tokens", "answer_tokens", "resumes", "saved_tokens",
          "waited_ms", "generated_tokens", "trial_tokens", "early_exit_tokens", "audited_stops",
          "changed_answers", "would_save_tokens"}) {
      text += fmt::format(", {0} = totals.{0} + excluded.{0}", sum);
    }
    for (const char* maybe_null : {"cached_tokens", "reread_tokens"}) {
      text += fmt::format(", {0} = coalesce(totals.{0} + excluded.{0}, totals.{0}, excluded.{0})",
                          maybe_null);
    }
    for (const std::string_view bound : {"max_waited_ms", "max_took_ms", "first_id", "last_id"}) {
      text += fmt::format(
          ", {0} = CASE WHEN totals.{0} {1} excluded.{0} THEN totals.{0} ELSE excluded.{0} END",
          bound, bound == "first_id" ? '<' : '>');
    }
    return text;
  }();
  return sql;
}

Stored<> add_sums(Database& database, Duration span, const Group& group, const Sums& sums) {
  const auto& [minute, user, profile, model, client, status, error, thought_end] = group;
  return database.change(add_sums_sql(), {span.count(),
                                          start_of(span, minute),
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
                                          sums.would_save_tokens});
}

Stored<> add_thoughts(Database& database, Duration span, const ThoughtGroup& group,
                      std::int64_t count) {
  const auto& [minute, user, bin, reached_ceiling] = group;
  return database.change(
      "INSERT INTO thought_totals VALUES (?, ?, ?, ?, ?, ?) "
      "ON CONFLICT (span_ms, start_unix_ms, username, bin, reached_ceiling) "
      "DO UPDATE SET thoughts = thought_totals.thoughts + excluded.thoughts",
      {span.count(), start_of(span, minute), user, bin, reached_ceiling, count});
}

}  // namespace

Period::Period(Duration its_length, std::int64_t now_unix_ms)
    : length(its_length),
      span(length <= max_period_by_hour ? spans.hour : spans.day),
      end_unix_ms(now_unix_ms) {
  if (length <= max_period_by_minute) span = spans.minute;
  start_unix_ms = start_of(span, now_unix_ms - length.count());
}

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

// Summed here first, since a busy gateway's batch holds many rows of few groups.
Stored<> add_to_totals(Database& database, std::span<const LedgerRow* const> rows) {
  std::map<Group, Sums> groups;
  std::map<ThoughtGroup, std::int64_t> thoughts;
  for (const LedgerRow* each : rows) {
    const LedgerRow& row = *each;
    const std::int64_t minute = start_of(spans.minute, row.arrived_unix_ms);
    const Tally& tally = row.tally;
    groups[{minute, row.user, row.profile, row.model, row.client, row.status, row.error,
            tally.thought_end}]
        .add(row);
    if (tally.thought_end == ThoughtEnd::none) continue;
    ++thoughts[{minute, row.user, thought_bin(tally.thinking_tokens),
                tally.thought_end == ThoughtEnd::ceiling ? tally.ceiling : 0}];
  }
  for (const Duration span : {spans.minute, spans.hour, spans.day}) {
    for (const auto& [group, sums] : groups) {
      if (auto done = add_sums(database, span, group, sums); !done) return done;
    }
    for (const auto& [group, count] : thoughts) {
      if (auto done = add_thoughts(database, span, group, count); !done) return done;
    }
  }
  return {};
}

Stored<> prune_totals(Database& database, std::int64_t oldest_unix_ms, std::int64_t now_unix_ms) {
  for (const Duration span : {spans.minute, spans.hour, spans.day}) {
    const std::int64_t needed =
        span == spans.minute ? now_unix_ms - max_period_by_minute.count() : 0;
    const std::int64_t first_kept = start_of(span, std::max(oldest_unix_ms, needed));
    for (const std::string table : {"totals", "thought_totals"}) {
      Stored<> done =
          database.change("DELETE FROM " + table + " WHERE span_ms = ? AND start_unix_ms < ?",
                          {span.count(), first_kept});
      if (!done) return done;
    }
  }
  return {};
}

}  // namespace tazuna
