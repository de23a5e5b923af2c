#include "gateway/batch/line_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/schedule/line_shares.hpp"
#include "io/net/off_loop.hpp"

namespace tazuna {
namespace {

constexpr Duration storage_check_period = std::chrono::seconds(1);
// So that a slot never waits for the store.
constexpr std::int64_t spare_lines = 2;
constexpr std::int64_t max_bytes_of_lines = std::int64_t{64} << 20;
constexpr Duration pause_after_setback = std::chrono::seconds(2);
// So that a user's batches leave them some of their rate for requests.
constexpr std::int64_t percent_of_rate_left = 20;

}  // namespace

void LineLimits::pause(const std::string& batch, std::string reason) {
  pauses_[batch] = {services_.clock.now() + pause_after_setback, std::move(reason)};
}

std::string LineLimits::why_waits(const std::string& batch) const {
  const auto pause = pauses_.find(batch);
  return pause == pauses_.end() ? "" : pause->second.reason;
}

std::int64_t LineLimits::slots() const {
  std::int64_t all = 0;
  for (EngineId id = 0; id < services_.fleet.size(); ++id) {
    if (services_.fleet.is_wanted(id)) all += services_.fleet[id].capacity();
  }
  return all;
}

// Results are always stored, so it is new lines that must wait. It takes a sum over the user's
// files, and so is asked once a second.
net::Task<> LineLimits::check_storage(const OpenWork& work) {
  const Duration now = services_.clock.now();
  std::erase_if(pauses_, [&](const auto& it) { return it.second.until <= now; });
  std::erase_if(storage_checked_at_,
                [&](const auto& it) { return now - it.second >= storage_check_period; });
  for (const OpenBatch& batch : work.batches) {
    if (storage_checked_at_.contains(batch.user) || pauses_.contains(batch.id)) continue;
    const auto check = [&, unix_ms = services_.clock.unix_ms()](Statements& sql) -> Result<void> {
      const std::optional<Error> refusal = check_room(sql, batch.user, 0, unix_ms);
      return refusal ? std::unexpected(*refusal) : Result<void>();
    };
    const Result<void> room = co_await ask_in_transaction(services_.fleet.loop(), store_,
                                                          Database::Transaction::snapshot, check);
    if (room) {
      storage_checked_at_[batch.user] = now;
      continue;
    }
    for (const OpenBatch& its : work.batches) {
      if (its.user == batch.user) pause(its.id, room.error().message);
    }
  }
}

// How many more of its user's lines may start now. If a limit leaves none, the batch is paused.
std::int64_t LineLimits::room_for(const OpenBatch& batch, const Key& key, std::int64_t all_slots,
                                  std::int64_t running) {
  const Limits& limits = key.user.profile_in(*services_.fleet.settings()).limits;
  const std::int64_t now = services_.clock.unix_ms();
  Quotas& quotas = services_.state.quotas;
  const auto rate = quotas.requests(batch.user, limits, now);
  const std::int64_t requests =
      rate ? rate->remaining - (rate->limit * percent_of_rate_left / 100) : INT64_MAX;
  if (const auto quota = quotas.tightest_quota(batch.user, limits, now);
      quota && quota->is_used_up()) {
    pauses_[batch.id] = {services_.clock.now(),
                         fmt::format("{}limits.{} is used up",
                                     quota->is_of_team ? "the team's " : "", quota->key())};
  } else if (requests <= 0) {
    pauses_[batch.id] = {services_.clock.now(), "limits.requests_per_minute is used up"};
  }
  const auto usable =
      std::min<std::int64_t>({all_slots, limits.concurrent.value_or(INT32_MAX),
                              limits.team.value_or(TeamLimits()).concurrent.value_or(INT32_MAX)});
  return std::min(usable + spare_lines + room_for_idle_batches - running, requests);
}

std::vector<std::int64_t> LineLimits::shares(const OpenWork& work, const HeldLines& lines,
                                             const KeyOf& active_key) {
  const std::int64_t all_slots = slots();
  ByName<std::int64_t> running_by_batch;
  ByName<std::int64_t> running_by_user;
  for (const auto& [id, line] : lines) {
    ++running_by_batch[id.batch];
    ++running_by_user[line.user()];
  }
  std::vector<BatchDemand> demands;
  ByName<std::int64_t> room_by_user;
  for (const OpenBatch& batch : work.batches) {
    const Key* key = active_key(batch);
    if (key)
      room_by_user[batch.user] = room_for(batch, *key, all_slots, running_by_user[batch.user]);
    const bool may_start = key != nullptr && !pauses_.contains(batch.id);
    demands.push_back({batch.user, running_by_batch[batch.id], may_start ? batch.unheld_lines : 0});
  }
  // The other half of the queue is left for requests.
  const auto queued = static_cast<std::int64_t>(services_.fleet.settings()->queue.max_waiting / 2);
  return share_lines(demands, std::move(room_by_user), all_slots + queued - std::ssize(lines));
}

// Each user with a batch gets an equal part, so that one's large lines keep no other's waiting.
ByName<std::int64_t> LineLimits::bytes_left_by_user(const OpenWork& work,
                                                    const HeldLines& lines) const {
  const auto all =
      std::min(max_bytes_of_lines,
               static_cast<std::int64_t>(services_.fleet.settings()->queue.max_waiting_bytes / 2));
  ByName<std::int64_t> left;
  for (const OpenBatch& batch : work.batches) left[batch.user] = 0;
  for (auto& [user, bytes] : left) bytes = std::max<std::int64_t>(all / std::ssize(left), 1);
  for (const auto& [id, line] : lines) left[line.user()] -= line.bytes();
  return left;
}

}  // namespace tazuna
