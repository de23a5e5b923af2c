#pragma once

#include "core/budget/calibration.hpp"
#include "core/budget/learner.hpp"
#include "core/schedule/prefixes.hpp"
#include "core/schedule/quotas.hpp"
#include "core/session/consents.hpp"
#include "core/session/sessions.hpp"
#include "core/turn/saved_transcripts.hpp"
#include "io/net/loop.hpp"
#include "io/store/learning.hpp"
#include "io/store/store.hpp"

namespace tazuna {

// What turns leave for later turns.
struct GatewayState {
  std::string gateway;      // its name in the store, for this run
  std::string salt_secret;  // from which each user's cache_salt is made
  bool is_shared = false;
  Sessions sessions;
  Quotas quotas;
  Learner learner;
  Calibration calibration;
  std::int64_t learned_revision = 0;
  std::vector<Observation> unsaved;  // what the learner has seen, and the store has not
  std::vector<TriedTurn> unsaved_trials;
  SavedTranscripts transcripts;  // stored at a shutdown, or at once if the store is shared

  // In memory only.
  Prefixes prefixes;
  Verdicts verdicts;

  void observe(Observation observation);
  void add(TriedTurn turn);
  void restore(const Learned& learned);
};

// What has changed of sessions and limits, on its way to the store.
struct Changes {
  Changes() = default;
  Changes(GatewayState& state, std::int64_t now_unix_ms);
  Stored<> save(Database& database) const;

  std::string gateway;
  std::vector<Sessions::Change> memories;
  std::vector<DayUsage> usage;
};

Stored<GatewayState> load_state(Database& database, bool is_shared);

// Lets things expire and writes changes to the store, twice a second and once more at its end.
class StateWriter {
 public:
  StateWriter(net::Loop& loop, GatewayState& state, Store& store);
  StateWriter(const StateWriter&) = delete;
  StateWriter& operator=(const StateWriter&) = delete;
  ~StateWriter();

  void keep_ledger_for(Duration time) { ledger_keep_ = time; }
  // With their end users.
  void forget(const std::string& user);

 private:
  void save();

  const net::Clock& clock_;
  GatewayState& state_;
  Store& store_;
  Duration ledger_keep_ = LedgerSettings().keep;
  net::Alarm alarm_;
};

}  // namespace tazuna
