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

std::string sieved(const FilterRules& rules, std::string_view text, bool whole = true) {
  Sieve sieve(rules);
  sieve.feed(text, whole);
  return sieve.text() + (sieve.blocked() ? "!" : "");
}

TEST(Sieve, RedactsEachBuiltInKind) {
  const FilterRules rules = built_in_rules();
  const std::string letters(36, 'a');
  const std::string pem = "-----BEGIN RSA PRIVATE KEY-----\n" + letters;
  for (const std::string& secret : std::vector<std::string>{
           "ghp_" + letters, "github_pat_" + letters, "sk-" + letters, "sk-proj-" + letters,
           "AKIA" + std::string(16, 'Q'), "xoxb-123-" + letters, "hf_" + letters,
           pem + "\"\n> ab==\n-----END RSA PRIVATE KEY-----", pem, "ann.lee+x@mail.example.jp",
           "4111 1111 1111 1111", "378282246310005", "ｇｈｐ_\u200b" + letters}) {
    EXPECT_EQ(sieved(rules, "鍵は" + secret + "です。"), "鍵は[redacted]です。") << secret;
  }
}

TEST(Sieve, LeavesLookAlikesAndTheirSpellingAlone) {
  for (const char* text :
       {"task-management-framework-for-teams", "4111 1111 1111 1112", "npm i react@18.2.0",
        "git@github.com icon@2x.png sk-folding-cube-spinner-large",
        "ｆｕｌｌ\u200bｗｉｄｔｈ ｶﾞ"}) {
    EXPECT_EQ(sieved(built_in_rules(), text), text);
  }
}

TEST(Sieve, HoldsBackOnlyWhatMightStillMatch) {
  const FilterRules rules = {own_rule("secret"), own_rule("(?s)<a>.*?</a>")};
  EXPECT_EQ(sieved(rules, "no secr", false), "no ");
  EXPECT_EQ(sieved(rules, "no secrx", false), "no secrx");
  EXPECT_EQ(sieved(rules, "x<a>1</a> y", false), "x[redacted] y");
}

TEST(Sieve, OverlapsAreRedactedTogetherAndABlockEndsTheText) {
  EXPECT_EQ(sieved({own_rule("abc"), own_rule("cde")}, "xabcdex"), "x[redacted]x");
  EXPECT_EQ(sieved({own_rule("a"), own_rule("社外秘：", true)}, "a b社外秘:c"), "[redacted] b!");
}

RC_GTEST_PROP(Sieve, GivesTheSameForEverySplit, ()) {
  static const FilterRules rules = {rule_for(RedactSet::emails), own_rule("ab+"),
                                    own_rule("\\bb.*?c"), own_rule("ガ$"), own_rule("ccc", true)};
  const std::string text = text_from(
      {"a", "b", "c", " ", "ａ", "\u200b", "@", ".", "ｶ", "ﾞ", "ﬁ", "<", "\u2060", "\n"}, 30);
  Sieve sieve(rules);
  for (std::string_view rest = text; !rest.empty();) {
    take_character(rest);
    if (one_in(2)) sieve.feed(std::string_view(text).substr(0, text.size() - rest.size()), false);
  }
  sieve.feed(text, true);
  RC_ASSERT(sieve.text() + (sieve.blocked() ? "!" : "") == sieved(rules, text));
}

}  // namespace
}  // namespace tazuna
