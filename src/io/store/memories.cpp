#include "io/store/memories.hpp"

#include <fmt/core.h>

#include "core/session/history.hpp"

namespace tazuna {
namespace {

Stored<> save_memory(Database& database, const Sessions::Change& change, std::int64_t revision) {
  const auto& [user, name] = change.key;
  if (!change.memory) {
    return database.change("DELETE FROM memories WHERE username = ? AND name = ? AND revision <= ?",
                           {user, name, change.revision});
  }
  std::optional<std::string> merged;
  if (change.addition) {
    const auto rows =
        database.query("SELECT text FROM memories WHERE username = ? AND name = ?", {user, name});
    if (!rows) return std::unexpected(rows.error());
    if (!rows->empty())
      merged = history_to_store(rows->front()[0], *change.memory, *change.addition);
  }
  const std::string& text = merged ? *merged : change.memory->text;
  return database.change(
      R"sql(INSERT INTO memories VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (username, name)
            DO UPDATE SET text = ?3, tokens = ?4, expires_unix_ms = ?5, revision = ?6)sql",
      {user, name, text, change.memory->tokens, change.expires_unix_ms, revision});
}

Sessions::Change memory_in(Database::Row row) {
  return {{row[0], row[1]},
          std::make_shared<const Memory>(std::move(row[2]), number_in(row[3])),
          number_in(row[4]),
          number_in(row[5])};
}

}  // namespace

std::string counter_of(std::string_view user) {
  return std::string("user ").append(user);
}

Stored<> save_memories(Database& database, std::span<const Sessions::Change> changes) {
  Stored<std::int64_t> revision;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const std::string& user = changes[i].key.user;
    if (i == 0 || user != changes[i - 1].key.user) {
      revision = database.next_revision(counter_of(user));
    }
    if (!revision) return std::unexpected(revision.error());
    if (auto done = save_memory(database, changes[i], *revision); !done) return done;
  }
  return {};
}

Stored<> load_memories(Database& database, Sessions& sessions) {
  return database.driver().scan("SELECT * FROM memories", {}, [&](Database::Row row) {
    sessions.restore(memory_in(std::move(row)));
  });
}

Stored<std::vector<Sessions::Change>> memories_after(Database& database, std::string_view user,
                                                     std::int64_t revision) {
  auto rows = database.query("SELECT * FROM memories WHERE username = ? AND revision > ?",
                             {user, revision});
  if (!rows) return std::unexpected(rows.error());
  std::vector<Sessions::Change> changes;
  for (Database::Row& row : *rows) changes.push_back(memory_in(std::move(row)));
  return changes;
}

Stored<> prune_memories(Database& database, std::int64_t now_unix_ms) {
  const Stored<> done =
      database.change("DELETE FROM memories WHERE expires_unix_ms <= ?", {now_unix_ms});
  return done ? database.change("DELETE FROM transcripts WHERE expires_unix_ms <= ?", {now_unix_ms})
              : done;
}

Stored<bool> has_transcript(Database& database, std::string_view user) {
  const auto rows = database.query("SELECT 1 FROM transcripts WHERE username = ? LIMIT 1", {user});
  if (!rows) return std::unexpected(rows.error());
  return !rows->empty();
}

Stored<std::optional<SavedTranscript>> take_transcript(Database& database, const CacheKey& key,
                                                       std::int64_t now_unix_ms) {
  auto rows = database.query(
      "DELETE FROM transcripts WHERE username = ? AND name = ? AND expires_unix_ms > ? "
      "RETURNING transcript",
      {key.user, key.name, now_unix_ms});
  if (!rows) return std::unexpected(rows.error());
  return rows->empty() ? std::nullopt : SavedTranscript::from_json(std::move(rows->front()[0]));
}

Stored<std::string> keep_secret(Database& database, std::string_view name, std::string_view fresh) {
  const auto rows = database.query(
      "INSERT INTO secrets (name, value) VALUES (?, ?) "
      "ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value",
      {name, fresh});
  if (!rows) return std::unexpected(rows.error());
  return rows->front().front();
}

Stored<> save_transcript(Database& database, const CacheKey& key, const SavedTranscript& unfinished,
                         std::int64_t expires_unix_ms) {
  return database.change(
      R"sql(INSERT INTO transcripts VALUES (?1, ?2, ?3, ?4) ON CONFLICT (username, name)
            DO UPDATE SET transcript = ?3, expires_unix_ms = ?4)sql",
      {key.user, key.name, unfinished.to_json(), expires_unix_ms});
}

Stored<> take_transcripts(Database& database, SavedTranscripts& kept) {
  auto rows = database.query(
      "DELETE FROM transcripts RETURNING username, name, transcript, expires_unix_ms");
  if (!rows) return std::unexpected(rows.error());
  for (Database::Row& row : *rows) {
    if (auto unfinished = SavedTranscript::from_json(std::move(row[2]))) {
      kept.restore({row[0], row[1]}, *std::move(unfinished), number_in(row[3]));
    }
  }
  return {};
}

Stored<std::size_t> forget_user(Database& database, std::string_view user) {
  // Their lines go bit by bit, since they can be gigabytes.
  const auto files =
      database.query("UPDATE files SET expires_unix_ms = 0, filename = '', findings = '' WHERE " +
                         std::string(belongs_to_account) + " RETURNING 1",
                     {user});
  if (!files) return std::unexpected(files.error());
  std::size_t count = files->size();
  for (const std::string table : {"memories", "lengths", "audits", "transcripts", "texts",
                                  "error_messages", "batches", "open_lines"}) {
    const auto rows = database.query(
        fmt::format("DELETE FROM {} WHERE {} RETURNING 1", table, belongs_to_account), {user});
    if (!rows) return std::unexpected(rows.error());
    count += rows->size();
  }
  return count;
}

}  // namespace tazuna
