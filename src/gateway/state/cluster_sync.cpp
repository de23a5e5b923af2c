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
  std::optional<PeerUsage> peer_usage = {};
};

Stored<UserNews> news_for(Database& database, const CountedRequest& admission,
                          std::int64_t revision, bool has_limits) {
  auto memories = memories_after(database, admission.user, revision);
  if (!memories) return std::unexpected(memories.error());
  const auto has = has_transcript(database, admission.user);
  if (!has) return std::unexpected(has.error());
  UserNews news{*std::move(memories), *has};
  if (!has_limits) return news;
  if (const auto peer_usage = count_admission(database, admission)) news.peer_usage = *peer_usage;
  return news;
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

template <typename Work, typename Apply>
net::Task<> ClusterSync::look_up(Work work, Apply apply) {
  struct Wait {
    net::Signal over;
    bool is_done = false;
    bool is_overdue = false;
  };
  const auto wait = std::make_shared<Wait>(net::Signal(loop_));
  lookups_.ask([this, &loop = loop_, wait, work = std::move(work),
                apply = std::move(apply)](Database& database) mutable {
    net::post(loop, [this, wait, apply = std::move(apply), result = work(database)]() mutable {
      apply(std::move(result));
      wait->is_done = true;
      if (wait->is_overdue) --overdue_;
      wait->over.notify();
    });
  });
  net::Alarm deadline(loop_, [&] {
    wait->is_overdue = !wait->is_done;
    if (wait->is_overdue) ++overdue_;
    wait->over.notify();
  });
  deadline.set(max_wait_for_store);
  co_await wait->over.wait();
}

net::Task<bool> ClusterSync::catch_up(std::string user, std::string turn_id, Limits limits) {
  if (overdue_ > 0) co_return false;
  const CountedRequest admission{state_.gateway, user, std::move(turn_id),
                                 limits.requests_per_minute, loop_.clock().unix_ms()};
  const std::int64_t revision = state_.sessions.revision(user);
  const bool has_limits = limits.requests_per_minute || limits.tokens_per_day;
  const auto has_transcript = std::make_shared<bool>(false);
  co_await look_up(
      [=](Database& database) { return news_for(database, admission, revision, has_limits); },
      [this, user, has_transcript](Stored<UserNews> news) {
        if (!news) return;
        for (Sessions::Change& memory : news->memories) {
          state_.sessions.restore(std::move(memory));
        }
        if (news->peer_usage) state_.quotas.set_peer_usage(user, *news->peer_usage);
        *has_transcript = news->has_transcript;
      });
  co_return *has_transcript;
}

void ClusterSync::refund(const std::string& user, const std::string& turn_id) {
  if (overdue_ > 0) return;
  lookups_.ask([user, turn_id](Database& database) {
    std::ignore = refund_admission(database, user, turn_id);
  });
}

net::Task<> ClusterSync::fetch_transcript(CacheKey key) {
  if (overdue_ > 0) co_return;
  co_await look_up([key, now = loop_.clock().unix_ms()](
                       Database& database) { return take_transcript(database, key, now); },
                   [this, key](Stored<std::optional<SavedTranscript>> found) {
                     if (found && *found)
                       state_.transcripts.keep(key, **std::move(found), loop_.clock().unix_ms());
                   });
}

net::Task<> ClusterSync::publish(std::optional<Saved> saved) {
  if (overdue_ > 0 || store_.is_failing()) co_return;  // They gather meanwhile.
  const std::int64_t now = loop_.clock().unix_ms();
  const auto changes = std::make_shared<const Changes>(state_, now);
  if (changes->memories.empty() && changes->usage.empty() && !saved) co_return;
  const std::optional<CacheKey> key = saved ? std::optional(saved->key) : std::nullopt;
  const auto save = [changes, now, saved = std::move(saved)](Database& database) {
    const Stored<> done = changes->save(database);
    return done && saved ? save_transcript(database, saved->key, saved->transcript,
                                           now + max_saved_time.count())
                         : done;
  };
  co_await look_up(
      [save](Database& database) {
        return database.transaction([&] { return save(database); }, Database::Transaction::brief);
      },
      [this, changes, key](const Stored<>& done) {
        if (done) {
          if (key) state_.transcripts.drop(*key);
          return;
        }
        for (const auto& memory : changes->memories) state_.sessions.mark_changed(memory.key);
        for (const auto& [user, day] : changes->usage) state_.quotas.mark_changed(user);
      });
}

void ClusterSync::refresh() {
  net::spawn(loop_, publish(std::nullopt));
  store_.ask([this, &loop = loop_, revision = state_.learned_revision](Database& database) {
    net::post(loop, [this, learned = learned_after(database, revision)] {
      if (!refresh_alarm_) return;
      if (learned) {
        learned->restore_in(state_.learner);
        state_.learned_revision = learned->revision;
      }
      refresh_alarm_->set(refresh_period);
    });
  });
}

}  // namespace tazuna
