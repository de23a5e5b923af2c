#include "core/policy/language.hpp"

#include <gtest/gtest.h>

namespace tazuna {
namespace {

using enum Language;

Language language_after(std::initializer_list<std::string> user_texts,
                        std::string_view system = "") {
  std::vector<Message> messages = {{.role = Role::system, .parts = {{.value = Json::of(system)}}}};
  for (const std::string& text : user_texts) {
    messages.push_back({.parts = {{.value = Json::of(text)}}});
  }
  return language_of(messages);
}

TEST(Language, FollowsTheLatestMessagesOfTheUser) {
  EXPECT_EQ(language_after({"Why is the sky blue?"}), other);
  EXPECT_EQ(language_after({"为什么天空是蓝色的？"}), chinese);
  EXPECT_EQ(language_after({"하늘은 왜 파란가요?"}), korean);
  EXPECT_EQ(language_after({"Почему небо голубое?"}), russian);
  EXPECT_EQ(language_after({"空はなぜ青いの？", "OK"}), japanese);
  EXPECT_EQ(language_after({std::string(5000, 'x') + "\nこのコードを直して"}), japanese);
  EXPECT_EQ(language_after({"空はなぜ青いの？", "Let us go on in English now, please."}), other);
  EXPECT_EQ(language_after({"What does the word 手綱 mean, and how is it used in ordinary life?"}),
            other);
}

TEST(Language, TellsJapaneseWithoutKanaFromChinese) {
  EXPECT_EQ(language_after({"VPN接続不可。対処方法？"}), japanese);
  EXPECT_EQ(language_after({"ﾌﾟﾘﾝﾀ故障"}), japanese);
  EXPECT_EQ(language_after({"VPN无法连接。怎么办？"}), chinese);
  EXPECT_EQ(language_after({"VPN無法連線，該怎麼辦？"}), chinese);
}

TEST(Language, CharactersThatBothLanguagesHaveLeaveItToTheRestOfTheConversation) {
  EXPECT_EQ(language_after({"日本人口？"}), other);
  EXPECT_EQ(language_after({"日本人口？"}, "You are a helpful assistant for our staff."), other);
  EXPECT_EQ(language_after({"日本人口？"}, "あなたは社内ヘルプデスクです。"), japanese);
  EXPECT_EQ(language_after({"日本人口？"}, "你是公司的客服。"), chinese);
  EXPECT_EQ(language_after({"教えてください。", "日本人口？"}), japanese);
}

TEST(Language, TheUserOutweighsTheSystemMessage) {
  constexpr std::string_view system = "あなたは社内ヘルプデスクです。丁寧に答えてください。";
  EXPECT_EQ(language_after({"怎么办？"}, system), chinese);
  EXPECT_EQ(language_after({"My printer has stopped working again."}, system), other);
  EXPECT_EQ(language_after({"VPN 809"}, system), japanese);
}

}  // namespace
}  // namespace tazuna
