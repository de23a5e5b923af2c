// What the gateway counts on, whichever database is behind the store.

#include <gmock/gmock.h>

#include <array>
#include <future>

#include "core/session/history.hpp"
#include "core/session/session.hpp"
#include "io/store/keys.hpp"
#include "io/store/learning.hpp"
#include "io/store/lease_table.hpp"
#include "io/store/memories.hpp"
#include "io/store/notices.hpp"
#include "io/store/usage.hpp"
#include "support/stores.hpp"

namespace tazuna {
namespace {

using namespace std::string_literals;
using Contract = EitherStore;
using Cells = std::vector<Database::Row>;

constexpr std::array two_steps = {"CREATE TABLE t (a INTEGER) STRICT; INSERT INTO t VALUES (1)",
                                  "ALTER TABLE t ADD b INTEGER DEFAULT 2"};

TEST_P(Contract, MigrationsRunOnceThoughManyStartAtOnce) {
  ASSERT_TRUE(open_store(place(), std::span(two_steps).first(1)));
  std::array<std::future<bool>, 4> starts;
  for (auto& start : starts) {
    start =
        std::async(std::launch::async, [&] { return open_store(place(), two_steps).has_value(); });
  }
  for (auto& start : starts) EXPECT_TRUE(start.get());
  EXPECT_EQ(open_store(place(), two_steps)->query("SELECT * FROM t").value(), (Cells{{"1", "2"}}));
  EXPECT_THAT(open_store(place(), std::span(two_steps).first(1)).error(),
              testing::HasSubstr("newer"));
}

TEST_P(Contract, AFailedMigrationLeavesNothingBehind) {
  EXPECT_FALSE(open_store(place(), std::array{two_steps[0], "NONSENSE"}));
  EXPECT_TRUE(open_store(place(), two_steps));
}

TEST_P(Contract, AnyTextComesBackAsItWent) {
  Database database = open_store(place()).value();
  for (const std::string& text : {""s, "a\0b\1"s + "0\1", "'; DROP TABLE keys; ?1 $1 \\ 手綱"s}) {
    EXPECT_EQ(keep_secret(database, text, text), text);
    EXPECT_EQ(keep_secret(database, text, "another"), text);
  }
}

TEST_P(Contract, EachChangeToAKeyLeavesOneNoticeInOrder) {
  Database database = open_store(place()).value();
  const Key key{hash_key("k"), {"ann", "p"}, 5};
  ASSERT_TRUE(insert_key(database, key, "here"));
  const std::int64_t created = last_notice_id(database).value();
  EXPECT_EQ(revoke_key(database, key.id(), "here", 7), true);
  EXPECT_EQ(revoke_key(database, key.id(), "here", 8), true);
  EXPECT_EQ(revoke_key(database, "none", "here", 9), false);
  EXPECT_EQ(notices_after(database, created).value().size(), 1);
  EXPECT_EQ(list_keys(database)->at(0).revoked_unix_ms, 7);
  EXPECT_EQ(list_keys(database)->at(0).expires_unix_ms, std::nullopt);
}

SharedMemory memory_of(std::string text) {
  return std::make_shared<const Memory>(std::move(text));
}

// A gateway that keeps one user's history, and never reads the store.
struct HistoryKeeper {
  void say(std::string_view text) {
    Profile profile;
    profile.session = {.carry_thinking = false, .keep_history = true};
    Prompt prompt;
    prompt.messages = {{.parts = {{.value = Json::of(text)}}}};
    Session session(sessions, "ann", profile, {.id = "s", .is_own_header = true});
    session.add_history(prompt, 0);
    session.remember(prompt, "id", {"", ".", {}}, 0);
  }
  void save(Database& database, bool is_confirmed = true) {
    const auto changes = sessions.take_changes(0);
    ASSERT_TRUE(save_memories(database, changes));
    if (!is_confirmed) sessions.put_back(changes.at(0));
  }

  Sessions sessions;
};

std::string stored_history(Database& database) {
  std::string texts;
  const auto stored = memories_after(database, "ann", 0).value();
  for (const Message& it : read_history(stored.at(0).memory->text)) texts += it.text();
  return texts;
}

TEST_P(Contract, TwoGatewaysThatExtendOneHistoryLoseAndRepeatNothing) {
  Database database = open_store(place()).value();
  HistoryKeeper first;
  HistoryKeeper second;
  first.say("1");
  first.save(database, false);
  first.say("2");
  first.save(database);
  EXPECT_EQ(stored_history(database), "1.2.");

  second.say("3");
  const auto failed = second.sessions.take_changes(0);
  second.say("4");
  second.sessions.put_back(failed.at(0));
  second.save(database);
  first.say("5");
  first.save(database);
  EXPECT_EQ(stored_history(database), "1.2.3.4.5.");
}

TEST_P(Contract, AReaderGetsOnlyItsUsersMemoriesSinceItsRevision) {
  Database database = open_store(place()).value();
  using Changes = std::vector<Sessions::Change>;
  ASSERT_TRUE(save_memories(
      database, Changes{{{"ann", "a"}, memory_of("1"), 9}, {{"ann", "b"}, memory_of("2"), 5}}));
  Sessions sessions;
  ASSERT_TRUE(load_memories(database, sessions));
  ASSERT_TRUE(save_memories(
      database, Changes{{{"ann", "a"}, memory_of("3"), 9}, {{"bob", "a"}, memory_of("4"), 9}}));
  const auto news = memories_after(database, "ann", sessions.revision("ann")).value();
  ASSERT_EQ(news.size(), 1);
  EXPECT_EQ(news[0].memory->text, "3");
  ASSERT_TRUE(prune_memories(database, 5));
  EXPECT_EQ(forget_user(database, "ann"), 1);
}

TEST_P(Contract, ATranscriptComesBackWholeAndOnce) {
  const SavedTranscript it{
      {"so \"é\"\n", "then", {{"f", "{}"}}, 5, 2, -1, {{R"({"token":"then"})", 4, 4}}},
      {true, ThoughtEnd::loop, 1, true, "again"},
      "m",
      9};
  Database database = open_store(place()).value();
  ASSERT_TRUE(save_transcript(database, {"u", "n"}, it, 77));
  EXPECT_FALSE(take_transcript(database, {"another", "n"}, 0).value());
  EXPECT_FALSE(take_transcript(database, {"u", "n"}, 77).value());
  EXPECT_EQ(take_transcript(database, {"u", "n"}, 0).value().value().to_json(), it.to_json());
  EXPECT_EQ(has_transcript(database, "u"), false);
}

TEST_P(Contract, WhatTwoGatewaysLearnAddsUp) {
  Database database = open_store(place()).value();
  const std::array seen = {Observation{{"m", "ann", "short"}, 100, 50, true}};
  ASSERT_TRUE(save_observations(database, seen));
  const std::int64_t revision = learned_after(database, 0).value().revision;
  EXPECT_TRUE(learned_after(database, revision)->histograms.empty());
  ASSERT_TRUE(save_observations(database, seen));
  EXPECT_EQ(learned_after(database, revision)->histograms.at(2).second.count(), 2);
}

TEST_P(Contract, AGatewayReadsWhatTheOthersCounted) {
  Database database = open_store(place()).value();
  for (const Tokens total : {30, 70, 30})
    ASSERT_TRUE(save_usage(database, "a", {"ann", {}, total}));
  for (const char* id : {"1", "2", "3"}) {
    ASSERT_TRUE(count_admission(database, {"a", "ann", id, 2, 5}));
  }
  ASSERT_TRUE(refund_admission(database, "ann", "1"));
  const PeerRequests counts = count_admission(database, {"b", "ann", "4", 2, 6}).value();
  EXPECT_EQ(std::tuple(counts.count, counts.oldest_unix_ms), std::tuple(1, 5));
  const std::vector<std::string> ann = {"ann"};
  EXPECT_EQ(tokens_of_peers(database, "b", ann)->at(0).tokens, 70);
  EXPECT_TRUE(tokens_of_peers(database, "a", ann)->empty());
  EXPECT_EQ(count_admission(database, {"a", "ann", "5", 2, 60'006})->count, 0);
}

TEST_P(Contract, ALeaseHoldsUntilItIsEndedOrHasBeenSeenStillForItsTime) {
  Database database = open_store(place()).value();
  Heartbeats heartbeats;
  const auto renew = [&](const char* gateway, int seconds) {
    return renew_leases(database, gateway, {{"gpu", gateway, seconds, 0, 2}}, heartbeats,
                        std::chrono::seconds(seconds))
        .value()
        .at(0)
        .slots;
  };
  EXPECT_EQ(renew("a", 0), 2);
  for (int second = 100; second < 110; ++second) EXPECT_EQ(renew("b", second), 0);
  EXPECT_EQ(renew("b", 110), 2);
  ASSERT_TRUE(end_leases(database, "b"));
  EXPECT_EQ(renew("c", 111), 2);
}

INSTANTIATE_TEST_SUITE_P(Store, Contract, both_stores(), store_kind);

}  // namespace
}  // namespace tazuna
