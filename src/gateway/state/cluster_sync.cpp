#include "gateway/state/cluster_sync.hpp"

#include <memory>
#include <utility>

#include "io/store/learning.hpp"
#include "io/store/memories.hpp"
#include "io/store/usage.hpp"

namespace tazuna {
namespace {

constexpr Duration refresh_period = std::chrono::seconds(1);

struct UserNews {
  std::vector<Sessions::Change> memories;
  bool has_transcript = false;
  std::vector<DayUsage> peer_tokens = {};
  std::optional<PeerRequests> peer_requests = {};
};

Stored<UserNews> news_for(Database& database, const CountedRequest& admission,
                          std::int64_t revision, std::span<const std::string> accounts) {
  auto memories = memories_after(database, admission.user, revision);
  if (!memories) return std::unexpected(memories.error());
  const auto has = has_transcript(database, admission.user);
  if (!has) return std::unexpected(has.error());
  UserNews news{*std::move(memories), *has};
  news.peer_tokens =
      tokens_of_peers(database, admission.gateway, accounts).value_or(news.peer_tokens);
  if (!admission.requests_per_minute) return news;
  if (const auto requests = count_admission(database, admission)) news.peer_requests = *requests;
  return news;
}

Stored<> save_together(Database& database, const Changes& changes,
                       const std::optional<StateSync::Saved>& saved, std::int64_t now_unix_ms) {
  const auto save = [&] {
    Stored<> done = changes.save(database);
    if (!done || !saved) return done;
    return save_transcript(database, saved->key, saved->transcript,
                           now_unix_ms + max_saved_time.count());
  };
  return database.transaction(save, Database::Transaction::brief);
}

}  // namespace

ClusterSync::ClusterSync(net::Loop& loop, GatewayState& state, Store& store, Store& lookups)
    : loop_(loop),
      state_(state),
      store_(store),
      lookups_(lookups),
      refresh_alarm_(std::in_place, loop, [this] { refresh(); }) {
  refresh_alarm_->set(refresh_period);
}

Duration ClusterSync::wait_left(bool has_history) const {
  const Duration silence = open_look_ups_ > 0 ? loop_.clock().now() - silent_since_ : Duration();
  return (has_history ? max_wait_for_history : max_wait_for_store) - silence;
}

template <typename Work, typename Apply>
net::Task<bool> ClusterSync::look_up(Duration max_wait, Work work, Apply apply) {
  struct Wait {
    net::Signal over;
    bool has_worked = false;
  };
  const auto wait = std::make_shared<Wait>(net::Signal(loop_));
  if (open_look_ups_++ == 0) silent_since_ = loop_.clock().now();
  lookups_.ask([this, &loop = loop_, wait, work = std::move(work),
                apply = std::move(apply)](Database& database) mutable {
    net::post(loop, [this, wait, apply = std::move(apply), result = work(database)]() mutable {
      --open_look_ups_;
      wait->has_worked = result.has_value();
      if (wait->has_worked) silent_since_ = loop_.clock().now();
      apply(std::move(result));
      wait->over.notify();
    });
  });
  net::Alarm deadline(loop_, [&] { wait->over.notify(); });
  deadline.set(max_wait);
  co_await wait->over.wait();
  co_return wait->has_worked;
}

net::Task<StateSync::CaughtUp> ClusterSync::catch_up(std::string user, std::string turn_id,
                                                     Limits limits, bool has_history) {
  const std::vector<std::string> accounts = accounts_with_quota(user, limits);
  accounts_with_quota_.insert(accounts.begin(), accounts.end());
  // A history with unsaved exchanges can be read only once the store has merged them.
  bool is_saved = true;
  if (has_history && state_.sessions.has_unsaved_history()) is_saved = co_await publish({}, true);
  const Duration max_wait = wait_left(has_history);
  if (max_wait <= Duration()) co_return CaughtUp{.is_current = false};

  const CountedRequest admission{state_.gateway, user, std::move(turn_id),
                                 limits.requests_per_minute, loop_.clock().unix_ms()};
  const std::int64_t revision = state_.sessions.revision(user);
  const auto has_transcript = std::make_shared<bool>(false);
  const bool is_read = co_await look_up(
      max_wait,
      [=](Database& database) { return news_for(database, admission, revision, accounts); },
      [this, user, has_transcript](const Stored<UserNews>& news) {
        if (!news) return;
        for (const Sessions::Change& memory : news->memories) {
          if (!being_saved_.contains(memory.key)) state_.sessions.restore(memory);
        }
        for (const DayUsage& day : news->peer_tokens) state_.quotas.raise_peer_tokens(day);
        if (news->peer_requests) state_.quotas.set_peer_requests(user, *news->peer_requests);
        *has_transcript = news->has_transcript;
      });
  co_return CaughtUp{*has_transcript, is_saved && is_read};
}

void ClusterSync::refund(const std::string& user, const std::string& turn_id) {
  if (wait_left(false) <= Duration()) return;
  lookups_.ask([user, turn_id](Database& database) {
    std::ignore = refund_admission(database, user, turn_id);
  });
}

net::Task<> ClusterSync::fetch_transcript(CacheKey key) {
  const Duration max_wait = wait_left(false);
  if (max_wait <= Duration()) co_return;
  co_await look_up(
      max_wait,
      [key, now = loop_.clock().unix_ms()](Database& database) {
        return take_transcript(database, key, now);
      },
      [this, key](Stored<std::optional<SavedTranscript>> found) {
        if (found && *found)
          state_.transcripts.keep(key, **std::move(found), loop_.clock().unix_ms());
      });
}

net::Task<bool> ClusterSync::publish(std::optional<Saved> saved, bool has_history) {
  const Duration max_wait = wait_left(has_history);
  // Changes gather meanwhile.
  if (max_wait <= Duration() || (store_.is_failing() && !has_history)) co_return false;
  const std::int64_t now = loop_.clock().unix_ms();
  const auto changes = std::make_shared<const Changes>(state_, now);
  // Another turn's write may hold this one's history. An empty one after it shows when it is done.
  const bool must_confirm = has_history && !being_saved_.empty();
  if (changes->memories.empty() && changes->usage.empty() && !saved && !must_confirm)
    co_return true;

  for (const Sessions::Change& memory : changes->memories) being_saved_.insert(memory.key);
  std::vector<std::string> accounts;
  for (const DayUsage& day : changes->usage) {
    if (accounts_with_quota_.contains(day.account)) accounts.push_back(day.account);
  }
  const std::optional<CacheKey> key = saved ? std::optional(saved->key) : std::nullopt;
  const std::int64_t failures_before = failed_saves_;
  const bool is_saved = co_await look_up(
      max_wait,
      [changes, now, saved = std::move(saved), accounts](Database& database) -> Stored<PeerDays> {
        const Stored<> done = save_together(database, *changes, saved, now);
        if (!done) return std::unexpected(done.error());
        return tokens_of_peers(database, changes->gateway, accounts).value_or(PeerDays());
      },
      [this, changes, key](const Stored<PeerDays>& result) {
        if (result && key) state_.transcripts.drop(*key);
        on_saved(*changes, result);
      });
  co_return is_saved&& failed_saves_ == failures_before;
}

void ClusterSync::on_saved(const Changes& changes, const Stored<PeerDays>& result) {
  for (const Sessions::Change& memory : changes.memories) {
    being_saved_.erase(being_saved_.find(memory.key));
    if (!result) state_.sessions.put_back(memory);
  }
  if (result) {
    for (const DayUsage& day : *result) state_.quotas.raise_peer_tokens(day);
    return;
  }
  ++failed_saves_;
  for (const DayUsage& day : changes.usage) state_.quotas.mark_changed(day);
}

net::Task<> ClusterSync::publish_what_is_left() {
  co_await publish(std::nullopt, false);
}

void ClusterSync::refresh() {
  net::spawn(loop_, publish_what_is_left());
  store_.ask([this, &loop = loop_, revision = state_.learned_revision](Database& database) {
    net::post(loop, [this, learned = learned_after(database, revision)] {
      if (!refresh_alarm_) return;
      if (learned) state_.restore(*learned);
      refresh_alarm_->set(refresh_period);
    });
  });
}

}  // namespace tazuna
