#include "gateway/state/gateway_state.hpp"

#include "base/util/account.hpp"
#include "base/util/random.hpp"
#include "io/store/files.hpp"
#include "io/store/ledger.hpp"
#include "io/store/memories.hpp"
#include "io/store/usage.hpp"

namespace tazuna {
namespace {

constexpr Duration save_period = std::chrono::milliseconds(500);
constexpr std::size_t salt_secret_bytes = 32;
constexpr std::size_t gateway_name_bytes = 6;
constexpr std::size_t max_unsaved_observations = 100'000;

}  // namespace

void GatewayState::observe(Observation observation) {
  learner.observe(observation.key, observation.granted, observation.thought_tokens,
                  observation.ended);
  if (unsaved.size() < max_unsaved_observations) unsaved.push_back(std::move(observation));
}

void GatewayState::add(TriedTurn turn) {
  calibration.add(turn);
  if (unsaved_trials.size() < max_unsaved_observations) unsaved_trials.push_back(std::move(turn));
}

void GatewayState::restore(const Learned& learned) {
  learned.restore_in(learner);
  for (const auto& [key, counts] : learned.audits) calibration.restore(key, counts);
  learned_revision = learned.revision;
}

Changes::Changes(GatewayState& state, std::int64_t now_unix_ms)
    : gateway(state.gateway),
      memories(state.sessions.take_changes(now_unix_ms)),
      usage(state.quotas.take_changes()) {
  for (Sessions::Change& change : memories) {
    if (state.is_shared) {
      change.revision = state.sessions.revision(change.key.user);  // Another's may be newer.
    } else {
      change.addition.reset();  // Nobody else writes.
    }
  }
}

Stored<> Changes::save(Database& database) const {
  Stored<> done = save_memories(database, memories);
  for (const DayUsage& day : usage) {
    if (done) done = save_usage(database, gateway, day);
  }
  return done;
}

Stored<GatewayState> load_state(Database& database, bool is_shared) {
  GatewayState state;
  state.gateway = random_hex(gateway_name_bytes);
  state.is_shared = is_shared;
  Stored<> loaded = load_memories(database, state.sessions);
  if (loaded) loaded = load_usage(database, state.quotas);
  if (loaded && !is_shared) loaded = take_transcripts(database, state.transcripts);
  if (!loaded) return std::unexpected(loaded.error());

  const auto learned = learned_after(database, 0);
  if (!learned) return std::unexpected(learned.error());
  state.restore(*learned);

  auto secret = keep_secret(database, "cache_salt", random_hex(salt_secret_bytes));
  if (!secret) return std::unexpected(secret.error());
  state.salt_secret = *std::move(secret);
  return state;
}

StateWriter::StateWriter(net::Loop& loop, GatewayState& state, Store& store)
    : clock_(loop.clock()), state_(state), store_(store), alarm_(loop, [this] {
        // While the store is behind, changes gather here, where a newer one replaces an older.
        if (!store_.is_failing()) save();
        alarm_.set(save_period);
      }) {
  alarm_.set(save_period);
}

StateWriter::~StateWriter() {
  save();
  // ClusterSync has stopped, and may have left some.
  store_.write([changes = Changes(state_, clock_.unix_ms())](Database& database) {
    return changes.save(database);
  });
  for (const auto& entry : state_.transcripts.items()) {
    store_.write([entry](Database& database) {
      return save_transcript(database, entry.first, entry.second.value,
                             entry.second.expires_unix_ms);
    });
  }
}

void StateWriter::forget(const std::string& user) {
  state_.sessions.forget(user);
  state_.learner.forget(user);
  std::erase_if(state_.unsaved,
                [&](const Observation& it) { return belongs_to(it.key.user, user); });
  state_.calibration.forget(user);
  std::erase_if(state_.unsaved_trials,
                [&](const TriedTurn& it) { return belongs_to(it.key.user, user); });
  state_.transcripts.forget(user);
  state_.verdicts.forget(user);
  // Again, since a save may have come after the operator's command.
  store_.write([user](Database& database) -> Stored<> {
    if (const auto rows = forget_user(database, user); !rows) return std::unexpected(rows.error());
    return {};
  });
  store_.ask([](Database& database) { database.driver().wipe(); });
}

void StateWriter::save() {
  const std::int64_t now = clock_.unix_ms();
  state_.sessions.expire(now);
  state_.transcripts.expire(now);
  state_.prefixes.expire(now);
  state_.verdicts.expire(now);
  // On a shared store ClusterSync writes the changes, in order with its reads.
  store_.write([changes = state_.is_shared ? Changes() : Changes(state_, now),
                observations = std::exchange(state_.unsaved, {}),
                trials = std::exchange(state_.unsaved_trials, {}), keep = ledger_keep_,
                now](Database& database) {
    Stored<> done = changes.save(database);
    if (done) done = save_observations(database, observations);
    if (done) done = save_trials(database, trials);
    if (done) done = prune_memories(database, now);
    if (done) done = prune_usage(database, now);
    if (done) done = prune_files(database, now);
    return done ? prune_ledger(database, keep, now) : done;
  });
}

}  // namespace tazuna
