#include "gateway/batch/batch_runner.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "gateway/pipeline/internal_error.hpp"
#include "io/net/off_loop.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr Duration round_period = std::chrono::seconds(1);
// A key or a profile that is new to one gateway is unknown to another until that has reloaded too.
constexpr Duration max_time_with_unknown_key = std::chrono::minutes(1);

Error handed_over() {
  return {ErrorCode::shutting_down, "Another gateway, or the next start, goes on with this line."};
}

}  // namespace

BatchRunner::BatchRunner(const Services& services, MemoryBudget& memory, Store& store,
                         FindKey find_key)
    : services_(services),
      memory_(memory),
      store_(store),
      find_key_(std::move(find_key)),
      holder_{services.state.gateway, 0},
      limits_(services, store),
      changed_(services.fleet.loop()) {}

void BatchRunner::start() {
  is_running_ = true;
  net::spawn(services_.fleet.loop(), run_rounds());
}

void BatchRunner::wake() {
  is_due_ = true;
  changed_.notify();
}

net::Task<> BatchRunner::stop() {
  is_stopping_ = true;
  for (const auto& [id, line] : lines_) line.cancel(handed_over());
  wake();
  while (is_running_) co_await changed_.wait();
}

net::Task<> BatchRunner::run_rounds() {
  net::Alarm next_round(services_.fleet.loop(), [this] { wake(); });
  // With a store to itself, whatever another holds was left by an earlier run.
  bool are_others_dead = !services_.state.is_shared;
  for (bool is_last = false; !is_last;) {
    while (!is_due_) co_await changed_.wait();
    is_due_ = false;
    next_round.set(round_period);
    is_last = is_stopping_ &&
              std::ranges::all_of(lines_, [](const auto& it) { return it.second.is_over(); });
    if (is_last && lines_.empty() && lines_to_let_go_.empty()) break;
    try {
      const Result<OpenWork> work = co_await save_and_look();
      if (!work || is_stopping_) continue;
      dead_holders_ = std::exchange(are_others_dead, false)
                          ? work->other_holders
                          : watch_.find_dead(work->other_holders, services_.clock.now());
      drop_lost_lines(*work);
      note_early_ends(*work);
      if (!dead_holders_.empty() || !lines_to_let_go_.empty() || !early_ends_.empty()) {
        wake();  // Those lines have transcripts, so they go before new ones.
      } else {
        co_await claim(*work);
      }
    } catch (const std::exception& cause) {
      report_internal_error(cause);
    }
  }
  is_running_ = false;
  changed_.notify();
}

net::Task<Result<OpenWork>> BatchRunner::save_and_look() {
  const std::vector<LineNews> let_go = std::exchange(lines_to_let_go_, {});
  std::vector<LineNews> news;
  for (auto& [id, line] : lines_) {
    if (auto it = line.take_news()) news.push_back(*std::move(it));
  }
  const std::vector<Holder> dead = std::exchange(dead_holders_, {});
  const std::vector<EarlyEnd> ends = std::exchange(early_ends_, {});
  const bool writes = !lines_.empty() || !let_go.empty() || !dead.empty() || !ends.empty();
  const std::int64_t now = services_.clock.unix_ms();
  ++holder_.beat;
  const auto work = [&](Statements& sql) -> Result<OpenWork> {
    if (writes) save_news(sql, holder_, news, now);
    if (!let_go.empty()) save_news(sql, holder_, let_go, now);
    for (const Holder& holder : dead) dismiss_holder(sql, holder);
    for (const auto& [id, status, reason] : ends) {
      auto batch = find_batch(sql, "", id, now);
      if (!batch) continue;
      batch->errors = to_json(std::vector<BatchProblem>{{reason}});
      end_batch(sql, *batch, status, now);
    }
    return find_open_work(sql, holder_.gateway);
  };
  const auto kind = writes ? Database::Transaction::exclusive : Database::Transaction::snapshot;
  Result<OpenWork> found = co_await ask_in_transaction(services_.fleet.loop(), store_, kind, work);

  for (LineNews& it : news) {
    if (!found) {
      LineTurn& line = lines_.at(it.id);
      line.put_back(std::move(it));
    } else if (it.kind != LineNews::Kind::goes_on) {
      lines_.erase(it.id);
    }
  }
  co_return found;
}

void BatchRunner::drop_lost_lines(const OpenWork& work) {
  for (const auto& [id, line] : lines_) {
    if (work.own_lines.contains(id)) continue;
    const bool is_open = std::ranges::count(work.batches, id.batch, &OpenBatch::id) > 0;
    line.cancel(is_open ? std::optional(handed_over()) : std::nullopt);
  }
  // A claim can be stored although its reply was lost.
  for (const LineId& id : work.own_lines) {
    if (!lines_.contains(id)) lines_to_let_go_.push_back({id, LineNews::Kind::let_go});
  }
}

const Key* BatchRunner::active_key(const OpenBatch& batch) const {
  const Key* key = find_key_(batch.key);
  const std::int64_t now = services_.clock.unix_ms();
  return key && key->is_active_for(batch.user, *services_.fleet.settings(), now) ? key : nullptr;
}

void BatchRunner::note_early_ends(const OpenWork& work) {
  const Duration now = services_.clock.now();
  const ByName<Duration> keyless_before = std::exchange(keyless_since_, {});
  for (const OpenBatch& batch : work.batches) {
    if (services_.clock.unix_ms() - batch.created_unix_ms > max_batch_time.count()) {
      early_ends_.push_back(
          {batch.id,
           BatchStatus::expired,
           {ErrorCode::queue_timeout, "It did not end within 30 days. Send the rest again."}});
    }
    if (active_key(batch)) continue;
    const Duration since = keyless_since_[batch.id] =
        keyless_before.contains(batch.id) ? keyless_before.at(batch.id) : now;
    const Key* key = find_key_(batch.key);
    const bool has_ended =
        key != nullptr && key->state_in_store(services_.clock.unix_ms()) != KeyState::active;
    if (services_.state.is_shared && !has_ended && now - since < max_time_with_unknown_key) {
      for (const auto& [id, line] : lines_) {
        if (id.batch == batch.id) line.cancel(handed_over());
      }
      continue;
    }
    early_ends_.push_back({batch.id,
                           BatchStatus::cancelled,
                           {ErrorCode::invalid_api_key,
                            "Its key is no longer valid. Send the rest again with another."}});
    LogLine("a batch was stopped with its key")
        .with("id", batch.id)
        .with("user", user_in(batch.user))
        .with("end_user", end_user_in(batch.user))
        .info();
  }
}

net::Task<> BatchRunner::claim(const OpenWork& work) {
  co_await limits_.check_storage(work);
  const std::vector<std::int64_t> shares =
      limits_.shares(work, lines_, [this](const OpenBatch& batch) { return active_key(batch); });
  if (std::ranges::all_of(shares, std::logical_not())) co_return;
  ByName<std::int64_t> bytes_left = limits_.bytes_left_by_user(work, lines_);

  using Claimed = std::vector<std::pair<const OpenBatch*, ClaimedLine>>;
  const std::int64_t now = services_.clock.unix_ms();
  ++holder_.beat;
  const auto claim_all = [&](Statements& sql) -> Result<Claimed> {
    Claimed all;
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (shares[i] == 0) continue;
      for (ClaimedLine& line : claim_lines(sql, holder_, work.batches[i].id, shares[i],
                                           bytes_left[work.batches[i].user], now)) {
        all.emplace_back(&work.batches[i], std::move(line));
      }
    }
    return all;
  };
  Result<Claimed> claimed = co_await ask_in_transaction(
      services_.fleet.loop(), store_, Database::Transaction::exclusive, claim_all);
  if (!claimed) co_return;
  for (auto& [batch, line] : *claimed) {
    const LineId id = line.id;
    const Key* key = active_key(*batch);
    // The line can still be here from a try that was handed over, and has yet to end.
    if (!key || is_stopping_ || lines_.contains(id)) {
      lines_to_let_go_.push_back({id, LineNews::Kind::let_go});
      continue;
    }
    LineTurn& turn =
        lines_.try_emplace(id, services_, memory_, *key, *batch, std::move(line)).first->second;
    net::spawn(services_.fleet.loop(), run_line(turn));
  }
}

net::Task<> BatchRunner::run_line(LineTurn& line) {
  co_await line.run();
  if (const auto& setback = line.setback()) limits_.pause(line.batch(), setback->message);
  wake();
}

}  // namespace tazuna
