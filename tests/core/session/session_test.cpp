#include "core/session/session.hpp"

#include <gmock/gmock.h>

#include "core/session/history.hpp"
#include "support/requests.hpp"

namespace tazuna {
namespace {

using testing::ElementsAre;

Message message(Role role, std::string_view text) {
  return {.role = role, .parts = {{.value = Json::of(text)}}};
}

Transcript calling_after(std::string thought, Tokens tokens) {
  return {.thought = std::move(thought),
          .answer = {},
          .calls = {{"f", "{}"}},
          .thought_tokens = tokens};
}

class SessionTest : public testing::Test {
 protected:
  // Runs one round of a tool loop, and returns what each message had recalled for it.
  std::vector<std::string> round(const Transcript& transcript, Tokens context) {
    Session session(sessions, "ann", {}, {.id = "s", .is_own_header = true});
    Prompt asked = prompt;
    session.add_thoughts(asked, context, 0);
    const std::string turn_id = std::to_string(++turns);
    session.remember(asked, turn_id, transcript, 0);
    prompt.messages.push_back(message_of(turn_id, transcript));
    prompt.messages.push_back(message(transcript.calls.empty() ? Role::user : Role::tool, "more"));

    std::vector<std::string> recalled;
    for (const Message& it : asked.messages) {
      if (it.recalled.given()) recalled.emplace_back(it.recalled.text());
    }
    return recalled;
  }

  Sessions sessions;
  Prompt prompt = prompt_with(R"("tools":[{"type":"function","function":{"name":"f"}}])");
  int turns = 0;
};

TEST_F(SessionTest, OldThoughtsGoInGroupsWhenRoomRunsOut) {
  std::vector<std::size_t> counts;
  counts.reserve(12);
  for (int i = 0; i < 12; ++i) counts.push_back(round(calling_after("Hm", 100), 1400).size());
  EXPECT_THAT(counts, ElementsAre(0, 1, 2, 3, 4, 5, 6, 3, 4, 5, 6, 3));
}

TEST_F(SessionTest, OnlyTheEndOfALongThoughtCrossesAUserMessage) {
  round({.thought = std::string(90'000, '.') + "So 4.",
         .answer = "4",
         .calls = {},
         .thought_tokens = 20'000},
        100'000);
  EXPECT_THAT(
      round(calling_after("Hm", 1), 100'000),
      ElementsAre(testing::AllOf(testing::EndsWith("So 4."), testing::SizeIs(testing::Lt(5000)))));
}

TEST_F(SessionTest, WhatCrossedAUserMessageStaysTheSameThroughItsRounds) {
  round(calling_after("First", 1), 10'000);
  prompt.messages.push_back(message(Role::user, "Never mind"));
  EXPECT_THAT(round(calling_after("Second", 1), 10'000), ElementsAre("First"));
  EXPECT_THAT(round(calling_after("Third", 1), 10'000), ElementsAre("First", "Second"));
  EXPECT_EQ(prompt.messages[3].text(), "Never mind");
}

TEST(History, DropsWholeExchangesAndKeepsTheSystemAndTheLatest) {
  std::vector<Message> messages;
  for (const Role role : {Role::system, Role::user, Role::assistant, Role::tool, Role::assistant,
                          Role::user, Role::assistant}) {
    messages.push_back(message(role, std::to_string(messages.size())));
  }
  std::string left;
  for (const Message& it : read_history(write_history(messages, 150))) left += it.text();
  EXPECT_EQ(left, "056");
}

TEST(ExpiringCache, MakesRoomAtTheCostOfWhoeverHoldsTheMost) {
  ExpiringCache<int> cache({.bytes_per_user = 25'000, .bytes = 35'000});
  cache.put({"bob", "old"}, {0, 10'000, 1});
  cache.put({"ann", "a"}, {1, 10'000, 2});
  cache.put({"ann", "b"}, {2, 10'000, 3});
  EXPECT_THAT(cache.put({"ann", "c"}, {3, 10'000, 4}), ElementsAre(CacheKey{"ann", "a"}));
  EXPECT_THAT(cache.put({"cy", "d"}, {4, 10'000, 5}), ElementsAre(CacheKey{"ann", "b"}));
  EXPECT_EQ(cache.find({"bob", "old"}, 1), nullptr);
  EXPECT_THAT(cache.expire(4), ElementsAre(CacheKey{"ann", "c"}, CacheKey{"bob", "old"}));
}

}  // namespace
}  // namespace tazuna
