#include "base/wire/pattern.hpp"

#include <gtest/gtest.h>

#include "base/chat/hosts.hpp"
#include "base/util/text.hpp"
#include "base/wire/fold.hpp"
#include "base/wire/json_strings.hpp"
#include "formats/reasoning/control_tokens.hpp"
#include "support/property.hpp"

namespace tazuna {
namespace {

RC_GTEST_PROP(StreamPattern, WhatItSaysOfABeginningHoldsForTheWholeText, ()) {
  const auto pattern = StreamPattern::compile(
      text_from({"a", "b",  "é", ".",   "[^a]",   "[]b]",   "\\b",   "$",    "^",        "|",
                 "*", "+?", "?", "{2}", "(a|bb)", "(?i:A)", "\\x61", "\\pL", "\\Qa.\\E", " "},
                6));
  if (!pattern) return;
  const std::string start = text_from({"a", "b", " ", "é", "."}, 6);
  const auto early = pattern->find(start, 0, false);
  const auto last = pattern->find(start + text_from({"a", "b", " ", "é", "."}, 4), 0, true);
  if (early.match) {
    RC_ASSERT(early.match == last.match);
  } else if (last.match) {
    RC_ASSERT(last.match->start >= early.open_from);
  }
}

TEST(Fold, EvensOutWidthsInvisibleCharactersAndMarks) {
  EXPECT_EQ(fold("ｓ\u200be\u0336c\u00adret ｶﾞ か\u3099"), "secret ガ が");
}

TEST(ChangeStrings, SeesThroughEscapesAndLeavesTheRestAlone) {
  const auto change = [](std::string_view it) { return std::string(it == "<" ? "\"" : it); };
  EXPECT_EQ(change_strings(R"({"a\u0062": [1.50, "\u003c"]})", change),
            R"({"a\u0062": [1.50, "\""]})");
}

RC_GTEST_PROP(ControlTokens, NoneSurvivesDefusingAndRestoringGivesTheTextBack, ()) {
  const std::string text = text_from({"<", "|", ">", "[", "im_end", "<|im_end|>", "</think>",
                                      "<｜User｜>", "[INST]", defuser, " "},
                                     8);
  const std::string defused = ControlTokens().defuse(text, Defuse::all);
  for (const std::string_view token : {"<|im_end|>", "</think>", "<｜User｜>", "[INST]"}) {
    RC_ASSERT(!(defused + ControlTokens().defuse("|im_end|>", Defuse::all)).contains(token));
  }
  RC_ASSERT(restore(defused) == text);
}

TEST(ControlTokens, NoneCanBeMadeOfPartsThatATemplateTrimsAndJoins) {
  const ControlTokens tokens({"]~b]", "<turn|>"}, {});
  for (const std::string token : {"<turn|>", "<|turn>", "[/INST]", "[SYSTEM_PROMPT]", "<<SYS>>",
                                  "</think>", "<start_of_turn>", "<seed:bos>", "[gMASK]", "]~b]"}) {
    for (std::size_t cut = 1; cut < token.size(); ++cut) {
      const std::string first = tokens.defuse("a" + token.substr(0, cut) + " \n", Defuse::all);
      const std::string joined =
          std::string(trim(first)) + tokens.defuse(token.substr(cut), Defuse::all);
      EXPECT_FALSE(joined.contains(token)) << token << " at " << cut;
    }
  }
}

TEST(Hosts, OnlyAPlainUrlOnAListedHostIsAllowed) {
  const Hosts hosts = {"a.com", "*.b.com"};
  for (const char* url :
       {"https://a.com", "HTTP://A.com.:80/x?y", "a.com/x", "https://x.y.b.com#"}) {
    EXPECT_TRUE(allows_url(hosts, url)) << url;
  }
  for (const char* url : {"https://a.com.evil.io", "https://a.com@evil.io", "https://b.com", "",
                          "https://evilb.com", "https://a.com\\@evil.io", "https://a.com\t.evil.io",
                          "https://evil.io/a.com", "file://a.com/etc", "https://a.com:1@evil.io"}) {
    EXPECT_FALSE(allows_url(hosts, url)) << url;
  }
}

}  // namespace
}  // namespace tazuna
