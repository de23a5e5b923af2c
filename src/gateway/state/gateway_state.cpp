#include "gateway/state/gateway_state.hpp"

#include "gateway/api/http.hpp"
#include "io/net/clock.hpp"
#include "io/store/learning.hpp"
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

void Remembered::observe(Observation observation) {
  learner.observe(observation.subject, observation.granted, observation.thought_tokens,
                  observation.ended);
  if (unsaved.size() < max_unsaved_observations) unsaved.push_back(std::move(observation));
}

Changes::Changes(Remembered& remembered, std::int64_t now_unix_ms)
    : gateway(remembered.gateway),
      memories(remembered.sessions.take_changes(now_unix_ms)),
      usage(remembered.quotas.take_changes()) {}

Stored<> Changes::save(Database& database) const {
  Stored<> done = save_memories(database, memories);
  for (const auto& [user, day] : usage) {
    if (done) done = save_usage(database, gateway, user, day);
  }
  return done;
}

Stored<Remembered> load_remembered(Database& database, bool is_shared) {
  Remembered remembered;
  remembered.gateway = random_hex(gateway_name_bytes);
  remembered.is_shared = is_shared;
  Stored<> loaded = load_memories(database, remembered.sessions);
  if (loaded) loaded = load_usage(database, remembered.quotas, unix_ms_now());
  if (loaded && !is_shared) loaded = take_transcripts(database, remembered.kept);
  if (!loaded) return std::unexpected(loaded.error());

  const auto learned = learned_after(database, 0);
  if (!learned) return std::unexpected(learned.error());
  learned->restore_in(remembered.learner);
  remembered.learned_revision = learned->revision;

  auto secret = keep_secret(database, "cache_salt", random_hex(salt_secret_bytes));
  if (!secret) return std::unexpected(secret.error());
  remembered.salt_secret = *std::move(secret);
  return remembered;
}

Keeper::Keeper(net::Loop& loop, Remembered& remembered, Store& store)
    : remembered_(remembered), store_(store), alarm_(loop, [this] {
        // While the store is behind, changes gather here, where a newer one replaces an older.
        if (!store_.is_failing()) save();
        alarm_.set(save_period);
      }) {
  alarm_.set(save_period);
}

Keeper::~Keeper() {
  remembered_.is_shared = false;  // Nothing is read any more.
  save();
  for (const auto& entry : remembered_.kept.items()) {
    store_.write([entry](Database& database) {
      return save_transcript(database, entry.first, entry.second.value,
                             entry.second.expires_unix_ms);
    });
  }
}

void Keeper::forget(const std::string& user) {
  remembered_.sessions.forget(user);
  remembered_.learner.forget(user);
  std::erase_if(remembered_.unsaved,
                [&](const Observation& it) { return it.subject.user == user; });
  remembered_.kept.forget(user);
  remembered_.consents.forget(user);
  // Again, since a save may have come after the operator's command.
  store_.write([user](Database& database) -> Stored<> {
    if (const auto rows = forget_user(database, user); !rows) return std::unexpected(rows.error());
    return {};
  });
  store_.ask([](Database& database) { database.driver().wipe(); });
}

void Keeper::save() {
  const std::int64_t now = unix_ms_now();
  remembered_.sessions.expire(now);
  remembered_.kept.expire(now);
  remembered_.prefixes.expire(now);
  remembered_.consents.expire(now);
  // On a shared store Peers writes the changes, in order with its reads.
  store_.write([changes = remembered_.is_shared ? Changes() : Changes(remembered_, now),
                observations = std::exchange(remembered_.unsaved, {}), keep = ledger_keep_,
                now](Database& database) {
    Stored<> done = changes.save(database);
    if (done) done = save_observations(database, observations);
    if (done) done = prune_memories(database, now);
    if (done) done = prune_usage(database, now);
    return done ? prune_ledger(database, keep, now) : done;
  });
}

}  // namespace tazuna
