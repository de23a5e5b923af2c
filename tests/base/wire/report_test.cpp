#include "base/wire/report.hpp"

#include <gtest/gtest.h>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

using enum Report::Kind;

TEST(Report, NoTextBecomesAFormulaOrAnotherCell) {
  const Report report{
      {{"a", text}, {"n"}, {"list", json}},
      {{"=1+1", "-2", "[]"}, {" @x", "", "[]"}, {"\tx", "3", "[]"}, {"a\",\nb", "4", "[]"}}};
  EXPECT_EQ(report.csv(),
            "a,n\r\n\"'=1+1\",-2\r\n\"' @x\",\r\n\"\uFFFDx\",3\r\n\"a\"\",\uFFFDb\",4\r\n");
}

TEST(Report, ATableLinesUpWideTextAndObeysNoEscape) {
  const Report report{{{"user", text}, {"n"}}, {{"手綱手", "10"}, {"\x1b[2J\n", ""}}};
  EXPECT_EQ(report.table({"user", "n"}), "user     n\n手綱手  10\n\uFFFD[2J\uFFFD    -\n");
}

TEST(Report, OnlyPlainTextIsNeverNull) {
  const Report report{{{"a", text}, {"b", optional_text}, {"c"}, {"d", time}, {"e", time}},
                      {{"", "", "", "", "1709251199123"}}};
  EXPECT_EQ(report.json(),
            R"([{"a":"","b":null,"c":null,"d":null,"e":"2024-02-29T23:59:59.123Z"}])");
}

TEST(PercentDecode, GivesUtf8WhateverItGets) {
  EXPECT_EQ(percent_decode("%E6%89%8b%2F%zz%4"), "手/%zz%4");
  EXPECT_EQ(percent_decode("%FFa%C0%80%ED%A0%80").find_first_not_of("\uFFFDa"), std::string::npos);
}

}  // namespace
}  // namespace tazuna
