#include "io/store/learning.hpp"

#include <algorithm>
#include <set>

namespace tazuna {

Stored<> save_observations(Database& database, std::span<const Observation> observations) {
  if (observations.empty()) return {};
  std::set<HistogramKey> subjects;
  for (const Observation& it : observations) {
    subjects.insert({it.key, {it.key.upstream, it.key.user}, {it.key.upstream}});
  }
  Learner learner;
  for (const HistogramKey& it : subjects) {
    const auto rows = database.query(
        "SELECT histogram FROM lengths WHERE upstream = ? AND username = ? AND shape = ?",
        {it.upstream, it.user, it.shape});
    if (!rows) return std::unexpected(rows.error());
    if (!rows->empty()) {
      learner.restore(it, Lengths::from_json(rows->front()[0]).value_or(Lengths()));
    }
  }
  for (const auto& [key, granted, tokens, ended] : observations) {
    learner.observe(key, granted, tokens, ended);
  }

  const auto revision = database.next_revision("lengths");
  if (!revision) return std::unexpected(revision.error());
  for (const auto& [it, histogram] : learner.take_changes()) {
    Stored<> done = database.change(
        R"sql(INSERT INTO lengths VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (upstream, username, shape)
              DO UPDATE SET histogram = ?4, revision = ?5)sql",
        {it.upstream, it.user, it.shape, histogram, *revision});
    if (!done) return done;
  }
  return {};
}

Stored<> save_trials(Database& database, std::span<const TriedTurn> turns) {
  if (turns.empty()) return {};
  // One counter for both tables, so that a gateway has one revision to keep.
  const auto revision = database.next_revision("lengths");
  if (!revision) return std::unexpected(revision.error());
  std::set<AuditKey> keys;
  for (const TriedTurn& it : turns) keys.insert({it.key, {it.key.model, it.key.kind}});
  Calibration calibration;
  for (const AuditKey& key : keys) {
    const auto rows =
        database.query("SELECT counts FROM audits WHERE model = ? AND kind = ? AND username = ?",
                       {key.model, key.kind, key.user});
    if (!rows) return std::unexpected(rows.error());
    if (!rows->empty()) calibration.restore(key, AuditCounts::from_json(rows->front()[0]));
  }
  for (const TriedTurn& turn : turns) calibration.add(turn);

  for (const auto& [key, counts] : calibration.all()) {
    Stored<> done = database.change(
        R"sql(INSERT INTO audits VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (model, kind, username)
              DO UPDATE SET counts = ?4, revision = ?5)sql",
        {key.model, key.kind, key.user, counts.to_json(), *revision});
    if (!done) return done;
  }
  return {};
}

Stored<Learned> learned_after(Database& database, std::int64_t revision) {
  // In one statement, so that both tables are read as of one revision.
  const auto rows = database.query(
      "SELECT *, 'lengths' FROM lengths WHERE revision > ?1 "
      "UNION ALL SELECT *, 'audits' FROM audits WHERE revision > ?1",
      {revision});
  if (!rows) return std::unexpected(rows.error());
  Learned learned{.histograms = {}, .revision = revision};
  for (const Database::Row& row : *rows) {
    learned.revision = std::max(learned.revision, number_in(row[4]));
    if (row[5] == "audits") {
      learned.audits.emplace_back(AuditKey{row[0], row[1], row[2]}, AuditCounts::from_json(row[3]));
    } else if (const auto lengths = Lengths::from_json(row[3])) {
      learned.histograms.emplace_back(HistogramKey{row[0], row[1], row[2]}, *lengths);
    }
  }
  return learned;
}

}  // namespace tazuna
