// The store's tables, as the steps that made them.

#include <array>

#include "io/store/schema.hpp"

namespace tazuna {
namespace {

// Add to the end. A step that was released never changes. A step only adds, since gateways of the
// release before go on writing while a cluster is upgraded.
constexpr std::array all_steps = {
    R"sql(
      CREATE TABLE ledger (
        id TEXT PRIMARY KEY,
        arrived_unix_ms INTEGER NOT NULL,
        username TEXT NOT NULL,
        profile TEXT NOT NULL,
        path TEXT NOT NULL,
        client TEXT NOT NULL,
        trace_id TEXT NOT NULL,
        model TEXT NOT NULL,
        priority TEXT NOT NULL,
        status TEXT NOT NULL,
        error TEXT NOT NULL,
        prompt_tokens INTEGER NOT NULL,
        thinking_tokens INTEGER NOT NULL,
        answer_tokens INTEGER NOT NULL,
        resumed_tokens INTEGER NOT NULL,
        saved_tokens INTEGER NOT NULL,
        first_grant INTEGER NOT NULL,
        ceiling INTEGER NOT NULL,
        extensions INTEGER NOT NULL,
        thinking_reason TEXT NOT NULL,
        thought_end TEXT NOT NULL,
        waited_ms INTEGER NOT NULL,
        first_token_ms INTEGER,
        took_ms INTEGER NOT NULL,
        legs TEXT NOT NULL,
        intent TEXT NOT NULL,
        withheld_tools TEXT NOT NULL,
        redactions INTEGER NOT NULL,
        internal TEXT NOT NULL,
        decisions TEXT NOT NULL
      ) STRICT;
      CREATE INDEX ledger_by_trace ON ledger (trace_id) WHERE trace_id != '';

      CREATE TABLE texts (
        id TEXT PRIMARY KEY,
        username TEXT NOT NULL,
        request TEXT NOT NULL,
        thought TEXT NOT NULL,
        answer TEXT NOT NULL
      ) STRICT;

      CREATE TABLE totals (
        span_ms INTEGER NOT NULL,
        start_unix_ms INTEGER NOT NULL,
        username TEXT NOT NULL,
        profile TEXT NOT NULL,
        model TEXT NOT NULL,
        client TEXT NOT NULL,
        status TEXT NOT NULL,
        error TEXT NOT NULL,
        thought_end TEXT NOT NULL,
        requests INTEGER NOT NULL,
        prompt_tokens INTEGER NOT NULL,
        thinking_tokens INTEGER NOT NULL,
        answer_tokens INTEGER NOT NULL,
        resumes INTEGER NOT NULL,
        saved_tokens INTEGER NOT NULL,
        waited_ms INTEGER NOT NULL,
        max_waited_ms INTEGER NOT NULL,
        max_took_ms INTEGER NOT NULL,
        first_id TEXT NOT NULL,
        last_id TEXT NOT NULL,
        PRIMARY KEY (span_ms, start_unix_ms, username, profile, model, client, status, error,
                     thought_end)
      ) STRICT, WITHOUT ROWID;

      CREATE TABLE thought_totals (
        span_ms INTEGER NOT NULL,
        start_unix_ms INTEGER NOT NULL,
        username TEXT NOT NULL,
        bin INTEGER NOT NULL,
        reached_ceiling INTEGER NOT NULL,
        thoughts INTEGER NOT NULL,
        PRIMARY KEY (span_ms, start_unix_ms, username, bin, reached_ceiling)
      ) STRICT, WITHOUT ROWID;

      CREATE TABLE keys (
        id TEXT PRIMARY KEY,
        sha256 TEXT NOT NULL,
        username TEXT NOT NULL,
        profile TEXT NOT NULL,
        created_unix_ms INTEGER NOT NULL,
        expires_unix_ms INTEGER,
        revoked_unix_ms INTEGER
      ) STRICT;

      CREATE TABLE notices (
        id INTEGER PRIMARY KEY,
        made_unix_ms INTEGER NOT NULL,
        kind TEXT NOT NULL,
        username TEXT NOT NULL,
        key_id TEXT NOT NULL,
        source TEXT NOT NULL
      ) STRICT;

      CREATE TABLE transcripts (
        username TEXT NOT NULL,
        name TEXT NOT NULL,
        transcript TEXT NOT NULL,
        expires_unix_ms INTEGER NOT NULL,
        PRIMARY KEY (username, name)
      ) STRICT;

      CREATE TABLE memories (
        username TEXT NOT NULL,
        name TEXT NOT NULL,
        text TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        expires_unix_ms INTEGER NOT NULL,
        revision INTEGER NOT NULL,
        PRIMARY KEY (username, name)
      ) STRICT;
      CREATE INDEX memories_by_revision ON memories (username, revision);
      CREATE INDEX memories_by_expiry ON memories (expires_unix_ms);

      CREATE TABLE lengths (
        upstream TEXT NOT NULL,
        username TEXT NOT NULL,
        shape TEXT NOT NULL,
        histogram TEXT NOT NULL,
        revision INTEGER NOT NULL,
        PRIMARY KEY (upstream, username, shape)
      ) STRICT;

      CREATE TABLE usage (
        username TEXT NOT NULL,
        unix_day INTEGER NOT NULL,
        gateway TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        PRIMARY KEY (username, unix_day, gateway)
      ) STRICT;

      CREATE TABLE admissions (
        username TEXT NOT NULL,
        id TEXT NOT NULL,
        gateway TEXT NOT NULL,
        made_unix_ms INTEGER NOT NULL,
        PRIMARY KEY (username, id)
      ) STRICT;

      CREATE TABLE leases (
        engine TEXT NOT NULL,
        gateway TEXT NOT NULL,
        beat INTEGER NOT NULL,
        held INTEGER NOT NULL,
        capacity INTEGER NOT NULL,
        wanted_interactive INTEGER NOT NULL,
        wanted_normal INTEGER NOT NULL,
        wanted_batch INTEGER NOT NULL,
        oldest_turn TEXT NOT NULL,
        PRIMARY KEY (engine, gateway)
      ) STRICT;

      CREATE TABLE counters (
        name TEXT PRIMARY KEY,
        value INTEGER NOT NULL
      ) STRICT;

      CREATE TABLE secrets (
        name TEXT PRIMARY KEY,
        value TEXT NOT NULL
      ) STRICT;
    )sql",
    // Older totals start from the tokens that were kept, which is the least that was generated.
    R"sql(
      ALTER TABLE ledger ADD generated_tokens INTEGER;
      ALTER TABLE ledger ADD cached_tokens INTEGER;
      ALTER TABLE ledger ADD reread_tokens INTEGER;
      ALTER TABLE ledger ADD ceiling_reason TEXT NOT NULL DEFAULT '';

      ALTER TABLE totals ADD generated_tokens INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE totals ADD cached_tokens INTEGER;
      ALTER TABLE totals ADD reread_tokens INTEGER;
      UPDATE totals SET generated_tokens = thinking_tokens + answer_tokens
    )sql",
    "CREATE TABLE drains (engine TEXT PRIMARY KEY) STRICT",
    R"sql(
      CREATE TABLE audits (
        model TEXT NOT NULL,
        kind TEXT NOT NULL,
        username TEXT NOT NULL,
        counts TEXT NOT NULL,
        revision INTEGER NOT NULL,
        PRIMARY KEY (model, kind, username)
      ) STRICT;

      ALTER TABLE ledger ADD early_exit TEXT NOT NULL DEFAULT 'null';
      ALTER TABLE totals ADD trial_tokens INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE totals ADD early_exit_tokens INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE totals ADD audited_stops INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE totals ADD changed_answers INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE totals ADD would_save_tokens INTEGER NOT NULL DEFAULT 0
    )sql",
    R"sql(
      CREATE TABLE files (
        id TEXT PRIMARY KEY,
        username TEXT NOT NULL,
        purpose TEXT NOT NULL,
        filename TEXT NOT NULL,
        is_ready INTEGER NOT NULL,
        bytes INTEGER NOT NULL,
        lines INTEGER NOT NULL,
        created_unix_ms INTEGER NOT NULL,
        expires_unix_ms INTEGER NOT NULL,
        findings TEXT NOT NULL
      ) STRICT;
      CREATE INDEX files_by_user ON files (username);
      CREATE INDEX files_by_expiry ON files (expires_unix_ms);

      CREATE TABLE file_lines (
        file_id TEXT NOT NULL,
        position INTEGER NOT NULL,
        bytes INTEGER NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (file_id, position)
      ) STRICT;

      CREATE TABLE batches (
        id TEXT PRIMARY KEY,
        username TEXT NOT NULL,
        key_sha256 TEXT NOT NULL,
        endpoint TEXT NOT NULL,
        input_file_id TEXT NOT NULL,
        status TEXT NOT NULL,
        lines INTEGER NOT NULL,
        started INTEGER NOT NULL,
        completed INTEGER NOT NULL,
        failed INTEGER NOT NULL,
        created_unix_ms INTEGER NOT NULL,
        ended_unix_ms INTEGER,
        expires_unix_ms INTEGER NOT NULL,
        keep_ms INTEGER NOT NULL,
        details TEXT NOT NULL,
        errors TEXT NOT NULL
      ) STRICT;
      CREATE INDEX batches_by_user ON batches (username, id);
      CREATE INDEX batches_by_expiry ON batches (expires_unix_ms);
      CREATE INDEX open_batches ON batches (created_unix_ms) WHERE status = 'in_progress';

      CREATE TABLE open_lines (
        batch_id TEXT NOT NULL,
        position INTEGER NOT NULL,
        username TEXT NOT NULL,
        gateway TEXT NOT NULL,
        turn_id TEXT NOT NULL,
        transcript TEXT NOT NULL,
        PRIMARY KEY (batch_id, position)
      ) STRICT;

      CREATE TABLE holders (
        gateway TEXT PRIMARY KEY,
        beat INTEGER NOT NULL
      ) STRICT;
    )sql",
    // In older totals, it is unknown how many turns were preempted or stopped.
    R"sql(
      ALTER TABLE ledger ADD end_user TEXT NOT NULL DEFAULT '';
      ALTER TABLE ledger ADD team TEXT NOT NULL DEFAULT '';
      ALTER TABLE ledger ADD waits TEXT NOT NULL DEFAULT 'null';
      ALTER TABLE ledger ADD observed TEXT NOT NULL DEFAULT '[]';
      ALTER TABLE ledger ADD estimated TEXT NOT NULL DEFAULT 'null';

      ALTER TABLE totals ADD observed INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE totals ADD estimated INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE totals ADD preempted INTEGER;
      ALTER TABLE totals ADD stops INTEGER;
      ALTER TABLE totals ADD stopped_tokens INTEGER;

      CREATE TABLE member_totals (
        span_ms INTEGER NOT NULL,
        start_unix_ms INTEGER NOT NULL,
        username TEXT NOT NULL,
        profile TEXT NOT NULL,
        model TEXT NOT NULL,
        client TEXT NOT NULL,
        status TEXT NOT NULL,
        error TEXT NOT NULL,
        thought_end TEXT NOT NULL,
        requests INTEGER NOT NULL,
        prompt_tokens INTEGER NOT NULL,
        thinking_tokens INTEGER NOT NULL,
        answer_tokens INTEGER NOT NULL,
        resumes INTEGER NOT NULL,
        saved_tokens INTEGER NOT NULL,
        waited_ms INTEGER NOT NULL,
        max_waited_ms INTEGER NOT NULL,
        max_took_ms INTEGER NOT NULL,
        first_id TEXT NOT NULL,
        last_id TEXT NOT NULL,
        generated_tokens INTEGER NOT NULL,
        cached_tokens INTEGER,
        reread_tokens INTEGER,
        trial_tokens INTEGER NOT NULL,
        early_exit_tokens INTEGER NOT NULL,
        audited_stops INTEGER NOT NULL,
        changed_answers INTEGER NOT NULL,
        would_save_tokens INTEGER NOT NULL,
        observed INTEGER NOT NULL,
        estimated INTEGER NOT NULL,
        preempted INTEGER,
        stops INTEGER,
        stopped_tokens INTEGER,
        end_user TEXT NOT NULL,
        team TEXT NOT NULL,
        PRIMARY KEY (span_ms, start_unix_ms, username, profile, model, client, status, error,
                     thought_end, end_user, team)
      ) STRICT, WITHOUT ROWID;

      CREATE TABLE ceiling_totals (
        span_ms INTEGER NOT NULL,
        start_unix_ms INTEGER NOT NULL,
        username TEXT NOT NULL,
        end_user TEXT NOT NULL,
        profile TEXT NOT NULL,
        model TEXT NOT NULL,
        thinking_max INTEGER NOT NULL,
        context_size INTEGER NOT NULL,
        bin INTEGER NOT NULL,
        ceiling_reason TEXT NOT NULL,
        thoughts INTEGER NOT NULL,
        tokens INTEGER NOT NULL,
        last_id TEXT NOT NULL,
        PRIMARY KEY (span_ms, start_unix_ms, username, end_user, profile, model, thinking_max,
                     context_size, bin, ceiling_reason)
      ) STRICT, WITHOUT ROWID;

      CREATE TABLE error_messages (
        id TEXT PRIMARY KEY,
        username TEXT NOT NULL,
        message TEXT NOT NULL
      ) STRICT;

      CREATE TABLE gateways (
        gateway TEXT PRIMARY KEY,
        written_unix_ms INTEGER NOT NULL,
        open_turns TEXT NOT NULL
      ) STRICT;
    )sql",
};

}  // namespace

Migrations migrations() {
  return all_steps;
}

}  // namespace tazuna
