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

Stored<Learned> learned_after(Database& database, std::int64_t revision) {
  const auto rows = database.query("SELECT * FROM lengths WHERE revision > ?", {revision});
  if (!rows) return std::unexpected(rows.error());
  Learned learned{.histograms = {}, .revision = revision};
  for (const Database::Row& row : *rows) {
    learned.revision = std::max(learned.revision, number_in(row[4]));
    if (const auto lengths = Lengths::from_json(row[3])) {
      learned.histograms.emplace_back(HistogramKey{row[0], row[1], row[2]}, *lengths);
    }
  }
  return learned;
}

}  // namespace tazuna
