#include "io/store/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/util/account.hpp"
#include "io/store/totals.hpp"

namespace tazuna {
namespace {

constexpr std::int64_t max_pruned_at_once = 4000;

// Returns a row if it was new.
Stored<std::vector<Database::Row>> insert_row(Database& database, const LedgerRow& row) {
  const Tally& tally = row.tally;
  const auto first_token_ms =
      tally.first_token ? std::optional(tally.first_token->count()) : std::nullopt;
  return database.query(
      R"sql(INSERT INTO ledger (
              id, arrived_unix_ms, username, profile, path, client, trace_id, model, priority, status,
              error, prompt_tokens, thinking_tokens, answer_tokens, resumed_tokens, saved_tokens,
              first_grant, ceiling, extensions, thinking_reason, thought_end, redactions, waited_ms,
              first_token_ms, took_ms, legs, internal, intent, withheld_tools, decisions,
              generated_tokens, cached_tokens, reread_tokens, ceiling_reason, early_exit, end_user,
              team, waits, observed, estimated)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
                    ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT DO NOTHING RETURNING 1)sql",
      {row.id,
       row.arrived_unix_ms,
       row.user,
       row.profile,
       row.path,
       row.client,
       row.trace_id,
       row.model,
       priority_names.of(row.priority),
       name_of(row.status),
       row.error,
       tally.prompt_tokens,
       tally.thinking_tokens,
       tally.answer_tokens,
       tally.resumed_tokens,
       tally.saved_tokens,
       tally.first_grant,
       tally.ceiling,
       tally.extensions,
       row.thinking_reason,
       name_of(tally.thought_end),
       tally.redactions,
       row.waited.count(),
       first_token_ms,
       row.took.count(),
       to_json(tally.legs),
       to_json(row.internal),
       to_json(row.intent),
       to_json(tally.withheld_tools),
       to_json(row.decisions),
       row.generated_tokens(),
       tally.cached_tokens,
       tally.reread_tokens,
       tally.ceiling_reason ? ceiling_reason_names.of(*tally.ceiling_reason) : "",
       tally.early_exit ? to_json(*tally.early_exit) : "null",
       row.end_user,
       row.team,
       to_json(row.waits),
       to_json(row.observed),
       tally.is_estimated ? "true" : "false"});
}

// These can hold a user's words, so they are kept by account, for `forget`.
Stored<> insert_texts(Database& database, const LedgerRow& row) {
  const std::string account = account_of(row.user, row.end_user);
  Stored<> done;
  if (!row.error_message.empty()) {
    done = database.change("INSERT INTO error_messages VALUES (?, ?, ?)",
                           {row.id, account, row.error_message});
  }
  if (!done || !row.text) return done;
  return database.change("INSERT INTO texts VALUES (?, ?, ?, ?, ?)",
                         {row.id, account, row.text->request, row.text->thought, row.text->answer});
}

}  // namespace

std::string id_prefix(std::int64_t unix_ms) {
  return fmt::format("{:012x}", std::max<std::int64_t>(unix_ms, 0));
}

Stored<> insert_rows(Database& database, std::span<const LedgerRow> rows) {
  // A batch is sent again if the reply to its commit was lost.
  std::vector<const LedgerRow*> fresh;
  for (const LedgerRow& row : rows) {
    const auto inserted = insert_row(database, row);
    if (!inserted) return std::unexpected(inserted.error());
    if (inserted->empty()) continue;
    fresh.push_back(&row);
    if (auto done = insert_texts(database, row); !done) return done;
  }
  return add_to_totals(database, fresh);
}

Stored<> prune_ledger(Database& database, Duration keep, std::int64_t now_unix_ms) {
  const std::int64_t oldest = now_unix_ms - keep.count();
  for (const char* table : {"ledger", "texts", "error_messages"}) {
    Stored<> done = database.change(
        fmt::format("DELETE FROM {0} WHERE id IN (SELECT id FROM {0} WHERE id < ? LIMIT ?)", table),
        {id_prefix(oldest), max_pruned_at_once});
    if (!done) return done;
  }
  // A gateway must have had the time to read them.
  Stored<> done =
      database.change("DELETE FROM notices WHERE made_unix_ms < ?", {oldest - spans.hour.count()});
  return done ? prune_totals(database, oldest, now_unix_ms) : done;
}

}  // namespace tazuna
