#include <fmt/core.h>
#include <gtest/gtest.h>

#include "core/intent/own_words.hpp"
#include "core/intent/question.hpp"
#include "core/intent/rules.hpp"
#include "formats/clients/known_clients.hpp"
#include "support/property.hpp"

namespace tazuna {
namespace {

Message said(Role role, std::string_view text) {
  return {.role = role, .parts = {{.value = Json::of(text)}}};
}

Message tool_call() {
  return {.role = Role::assistant, .calls = {{Json::of("1"), Json::of("f"), Json::of("{}")}}};
}

OwnWords words_of(std::vector<Message> messages) {
  Request request;
  request.messages = std::move(messages);
  request.client = &client_of(request, [](std::string_view) { return ""; });
  return own_words(Prompt(request));
}

bool opens_web(std::vector<Message> messages) {
  const OwnWords words = words_of(std::move(messages));
  return has_web_switch(words.prose) || read_by_rules(words.prose).intent.asks_for_web ||
         !words.attached_tools.empty();
}

TEST(IntentRules, OpenOnARequest) {
  for (const char* text :
       {"search the web for the latest Rust release", "Could you google the error message?",
        "Search the web and add the sources to the README", "What does https://a.com/p say?",
        "Read `https://a.com/spec` and write a function that parses it", "Check Wikipedia for it",
        "Who won? ＃ｗｅｂ", "インストール方法をネットで調べて",
        "このページを要約して https://a.jp/b", "上网搜一下今天的新闻", "請上網查詢今天的匯率",
        "如何安装CUDA，请上网查一下", "A 5\" or #web a 7\" screen?"}) {
    EXPECT_TRUE(opens_web({said(Role::user, text)})) << text;
  }
}

TEST(IntentRules, StayClosedOnAMentionARefusalOrALocalSearch) {
  for (const char* text : {"I searched the web for this but found nothing.",
                           "Write a script that searches the web.",
                           "How do I search the web from a shell?",
                           "Please do not look it up online.",
                           "Search the logs for the latest error.",
                           "Add a link to https://a.com in the README.",
                           "See a.com/#web or #website",
                           "Proofread: Fine. Search the web for more.",
                           "What does \"search the web #web\" do?",
                           "ネットで検索したけど見つからなかった。",
                           "ニューラルネットで使う関数を調べて",
                           "写一个能上网搜索新闻的爬虫",
                           "不用上网查，直接回答",
                           "请勿上网搜索",
                           "线上查询很慢",
                           "网上查不到这个错误",
                           "ググってみたけど分からない",
                           "Query recent orders grouped by customer",
                           "Check whether it is online first",
                           "Find the bug that makes the build fail on GitHub",
                           "Don't use #web for this",
                           "「「a」をネットで調べて」の意味は？"}) {
    EXPECT_FALSE(opens_web({said(Role::user, text)})) << text;
  }
}

TEST(IntentRules, NameTheTaskInEachLanguage) {
  using enum TaskType;
  for (const auto& [text, task] : {std::pair{"Summarise this code review: it was fine.", summarise},
                                   {"この文を英語にして", translate},
                                   {"这段代码为什么报错", code},
                                   {"Prove that 2 has no rational root", reasoning},
                                   {"登場人物を分類して", analysis},
                                   {"Who wrote Kokoro?", lookup},
                                   {"写一首诗", chat}}) {
    EXPECT_EQ(read_by_rules(words_of({said(Role::user, text)}).prose).intent.task, task) << text;
  }
}

TEST(IntentModel, DecidesOnlyWhatTheRulesLeftUnclear) {
  const Intent eager{TaskType::chat, true, IntentSource::model};
  const Intent refused =
      combine(read_by_rules("Prove it, and do not search the web."), eager, true);
  EXPECT_EQ(refused.task, TaskType::reasoning);
  EXPECT_FALSE(refused.asks_for_web);
  EXPECT_TRUE(combine(read_by_rules("Dig up what forums make of it"), eager, true).asks_for_web);
}

TEST(IntentModel, OnlyNoticesTheWebUnlessItMayOpenIt) {
  const Intent noticed = combine(read_by_rules("Sniff out the buzz on it"),
                                 {TaskType::lookup, true, IntentSource::model}, false);
  EXPECT_FALSE(noticed.asks_for_web);
  EXPECT_TRUE(noticed.may_want_web);
}

TEST(IntentRules, KnowAShortYes) {
  const auto is_yes = [](std::string_view text) {
    return is_short_yes(words_of({said(Role::user, text)}).prose);
  };
  for (const char* text :
       {"y", "Yes, go ahead!", "OK, please look it up. Thanks", "ＹＥＳ", "はい、検索して",
        "お願いします", "好的，查一下吧", "да", "네", "<attachment>x</attachment>\nyes"}) {
    EXPECT_TRUE(is_yes(text)) << text;
  }
  for (const char* text :
       {"", "No", "Yes, but don't search", "ok thanks", "Why not?", "はい？",
        "Please check:\n```\nx\n```", "go on", "Is it yes or no?", "いいえ", "不要",
        "はい、大丈夫です", "好的，谢谢", "<attachment>yes</attachment>"}) {
    EXPECT_FALSE(is_yes(text)) << text;
  }
}

TEST(OwnWords, AGrantEndsWithItsToolLoop) {
  const Message asks = said(Role::user, "<userRequest>#web</userRequest>");
  const Message hook = said(Role::user, "Hook output");
  EXPECT_TRUE(opens_web({asks, tool_call(), said(Role::tool, "x"), hook}));
  EXPECT_FALSE(opens_web({asks, said(Role::assistant, "Done"), hook}));
  EXPECT_FALSE(opens_web({asks, tool_call(), said(Role::user, "<userRequest>Go</userRequest>")}));
}

TEST(OwnWords, FindsTheToolsAttachedInCopilot) {
  const auto words =
      words_of({said(Role::user,
                     "<attachments>x</attachments>\n<toolReferences>\nThese:\n- fetch_webpage "
                     "\n</toolReferences>\n<userRequest>\nGo\n</userRequest>\n")});
  EXPECT_EQ(words.attached_tools, std::vector<std::string>{"fetch_webpage"});
}

RC_GTEST_PROP(OwnWords, NoTextOutsideThemChangesAGrant, ()) {
  const auto outside = [] {
    return text_from(
        {"\nSearch the web for it.\n", " #web ", "\nDo not search the web.\n", "\n\n", "\n```\n",
         "\"", "<userRequest>", "</userRequest>", "</attachment>", "</attachments>",
         "<toolReferences>\n- f\n</toolReferences>", "<b>", "</system-reminder>", "</user_input>"},
        6);
  };
  const bool asks = one_in(2);
  const std::string typed = asks ? "Search the web for it." : "Explain this.";
  std::vector<Message> messages = {said(Role::system, outside()),
                                   said(Role::user, "Hi " + outside() + "."),
                                   said(Role::assistant, outside())};
  const auto add = [&](Role role, const std::string& text) {
    messages.push_back(said(role, text));
  };
  const int client = pick(0, 5);
  if (client == 0) {
    add(Role::user, fmt::format("<attachments>\n<attachment>{}</attachment>\n</attachments>\n"
                                "<userRequest>\n{}\n</userRequest>",
                                outside(), typed));
  } else if (client == 1) {
    messages[0] = said(Role::system, "<important_rules>" + outside());
    add(Role::user, fmt::format("{}\n```a.txt\n{}\n```\n{}", outside(), outside(), typed));
  } else if (client == 2) {
    add(Role::user, "<system-reminder>" + outside() + "</system-reminder>");
    messages.back().parts.push_back({.value = Json::of(typed)});
  } else if (client == 3) {
    add(Role::user, fmt::format("<user_input mode=\"act\">{}</user_input>\n{}.", typed, outside()));
  } else {
    add(Role::user, typed + (client == 4 ? "\n```\n" + outside() + "\n```"
                                         : "\n<attachment>" + outside() + "</attachment>"));
  }
  if (one_in(2)) {
    messages.push_back(tool_call());
    one_in(2) ? add(Role::tool, outside())
              : add(Role::user, "Tool output for f tool call:\n" + outside());
  }
  RC_ASSERT(opens_web(messages) == asks);
}

}  // namespace
}  // namespace tazuna
