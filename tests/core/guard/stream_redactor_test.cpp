#include "core/guard/stream_redactor.hpp"

#include <gtest/gtest.h>

#include "base/util/text.hpp"
#include "formats/config/filters.hpp"
#include "support/property.hpp"

namespace tazuna {
namespace {

FilterRules built_in_rules() {
  return {rule_for(RedactSet::secrets), rule_for(RedactSet::emails), rule_for(RedactSet::cards)};
}

FilterRule own_rule(const std::string& source, bool blocks = false) {
  return {parse_filter(source).value(), blocks};
}

std::string redacted(const FilterRules& rules, std::string_view text, bool whole = true) {
  StreamRedactor redactor(rules);
  redactor.feed(text, whole);
  return redactor.text() + (redactor.blocked() ? "!" : "");
}

TEST(StreamRedactor, RedactsEachBuiltInKind) {
  const FilterRules rules = built_in_rules();
  const std::string letters(36, 'a');
  const std::string pem = "-----BEGIN RSA PRIVATE KEY-----\n" + letters;
  for (const std::string& secret : std::vector<std::string>{
           "ghp_" + letters, "github_pat_" + letters, "sk-" + letters, "sk-proj-" + letters,
           "AKIA" + std::string(16, 'Q'), "xoxb-123-" + letters, "hf_" + letters,
           pem + "\"\n> ab==\n-----END RSA PRIVATE KEY-----", pem, "ann.lee+x@mail.example.jp",
           "4111 1111 1111 1111", "378282246310005", "ｇｈｐ_\u200b" + letters}) {
    EXPECT_EQ(redacted(rules, "鍵は" + secret + "です。"), "鍵は[redacted]です。") << secret;
  }
}

TEST(StreamRedactor, LeavesLookAlikesAndTheirSpellingAlone) {
  for (const char* text :
       {"task-management-framework-for-teams", "4111 1111 1111 1112", "npm i react@18.2.0",
        "git@github.com icon@2x.png sk-folding-cube-spinner-large",
        "ｆｕｌｌ\u200bｗｉｄｔｈ ｶﾞ"}) {
    EXPECT_EQ(redacted(built_in_rules(), text), text);
  }
}

TEST(StreamRedactor, HoldsBackOnlyWhatMightStillMatch) {
  const FilterRules rules = {own_rule("secret"), own_rule("(?s)<a>.*?</a>")};
  EXPECT_EQ(redacted(rules, "no secr", false), "no ");
  EXPECT_EQ(redacted(rules, "no secrx", false), "no secrx");
  EXPECT_EQ(redacted(rules, "x<a>1</a> y", false), "x[redacted] y");
}

TEST(StreamRedactor, OverlapsAreRedactedTogetherAndABlockEndsTheText) {
  EXPECT_EQ(redacted({own_rule("abc"), own_rule("cde")}, "xabcdex"), "x[redacted]x");
  EXPECT_EQ(redacted({own_rule("a"), own_rule("社外秘：", true)}, "a b社外秘:c"), "[redacted] b!");
}

std::string cut_short(const FilterRules& rules, std::string_view text, std::string_view next = "") {
  StreamRedactor redactor(rules);
  redactor.feed(text, false);
  redactor.cut(text, next);
  redactor.cut(text, next);
  return redactor.text();
}

TEST(StreamRedactor, TheStartOfAMatchThatIsCutShortStaysRedacted) {
  const FilterRules rules = built_in_rules();
  EXPECT_EQ(cut_short(rules, "To first.last@example", ".com"), "To [redacted]");
  EXPECT_EQ(cut_short(rules, "To first.last", "@"), "To [redacted]");
  EXPECT_EQ(cut_short(rules, "Key AKIA" + std::string(15, 'Q')), "Key [redacted]");
  EXPECT_EQ(cut_short(rules, "Card 4111 1111 1111 111"), "Card [redacted]");
  EXPECT_EQ(cut_short({own_rule(R"(EMP-\d{6})", true)}, "Id EMP-12345"), "Id [redacted]");
}

TEST(StreamRedactor, OrdinaryTextThatIsCutShortStaysAsItIs) {
  for (const char* text : {"It is Paris", "Since 2024", "See github", "A well-known.thing"}) {
    EXPECT_EQ(cut_short(built_in_rules(), text), text);
    EXPECT_EQ(cut_short(built_in_rules(), text, "."), text);
  }
  EXPECT_EQ(cut_short(built_in_rules(), "Run me@home", "\n"), "Run me@home");
}

TEST(StreamRedactor, ALongLookAlikeIsNotReadAgainFromEachCharacter) {
  static int matches = 0;
  FilterRule rule = rule_for(RedactSet::emails);
  rule.confirms = [](std::string_view) { return ++matches < 0; };
  std::string text;
  for (int i = 0; i < 20'000; ++i) text += "a.";
  text += "a@2x.png";
  EXPECT_EQ(redacted({rule}, text), text);
  EXPECT_LT(matches, 40);
}

TEST(StreamRedactor, AHoldOfOverAMegabyteEndsTheText) {
  EXPECT_EQ(redacted({rule_for(RedactSet::emails)}, "To " + std::string(2 << 20, 'a'), false),
            "To !");
}

RC_GTEST_PROP(StreamRedactor, GivesTheSameForEverySplit, ()) {
  static const FilterRules rules = {rule_for(RedactSet::emails), own_rule("ab+"),
                                    own_rule("\\bb.*?c"), own_rule("ガ$"), own_rule("ccc", true)};
  const std::string text = text_from(
      {"a", "b", "c", " ", "ａ", "\u200b", "@", ".", "ｶ", "ﾞ", "ﬁ", "<", "\u2060", "\n"}, 30);
  StreamRedactor redactor(rules);
  for (std::string_view rest = text; !rest.empty();) {
    take_character(rest);
    if (one_in(2))
      redactor.feed(std::string_view(text).substr(0, text.size() - rest.size()), false);
  }
  redactor.feed(text, true);
  RC_ASSERT(redactor.text() + (redactor.blocked() ? "!" : "") == redacted(rules, text));
}

}  // namespace
}  // namespace tazuna
