#include "core/guard/schema.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace tazuna {
namespace {

std::optional<std::string> breach(std::string schema, std::string value) {
  return breach_of(Json::parse(std::move(schema)).value(), Json::parse(std::move(value)).value());
}

TEST(Schema, EachKeywordTellsGoodFromBad) {
  const auto cases = std::to_array<std::array<const char*, 3>>({
      {R"({"type":["integer","null"]})", "2.0", "2.5"},
      {R"({"type":"string","nullable":true})", "null", "1"},
      {R"({"enum":[{"a":1,"b":"x"}]})", R"({"b":"\u0078","a":1.0})", R"({"a":1})"},
      {R"({"const":null})", "null", "false"},
      {R"({"required":["a"]})", R"({"a":null})", "{}"},
      {R"({"properties":{"a":{"minimum":1}}})", R"({"a":1})", R"({"a":0})"},
      {R"({"patternProperties":{"^x":{}},"additionalProperties":false})", R"({"x1":1})",
       R"({"y":1})"},
      {R"({"prefixItems":[{"type":"string"}],"items":{"type":"number"}})", R"(["a",1])",
       R"(["a","b"])"},
      {R"({"minItems":2,"uniqueItems":true})", "[1,2]", "[1,1.0]"},
      {R"({"maxLength":2,"pattern":"^手"})", R"("手綱")", R"("手綱だ")"},
      {R"({"multipleOf":0.1,"exclusiveMaximum":1})", "0.3", "1"},
      {R"({"multipleOf":0.01,"type":"any"})", "1234567.89", "0.015"},
      {R"({"oneOf":[{"format":"date","minLength":1},{"format":"time","minLength":1}]})", R"("a")",
       R"("")"},
      {R"({"anyOf":[{"type":"string"},{"minimum":3}]})", "3", "2"},
      {R"({"oneOf":[{"minimum":1},{"maximum":2}]})", "3", "2"},
      {R"({"allOf":[{"not":{"const":1}}]})", "2", "1"},
      {R"({"if":{"minimum":5},"then":{"multipleOf":5}})", "3", "6"},
      {R"({"$ref":"#/$defs/t","$defs":{"t":{"type":"array","items":{"$ref":"#"}}}})", "[[]]",
       "[[1]]"},
  });
  for (const auto& [schema, good, bad] : cases) {
    EXPECT_FALSE(breach(schema, good)) << schema;
    EXPECT_TRUE(breach(schema, bad)) << schema;
  }
}

TEST(Schema, AnEndlessOneEndsAndALongStringIsChecked) {
  EXPECT_FALSE(breach(R"({"anyOf":[{"$ref":"#"},{"$ref":"#"}]})", "1"));
  EXPECT_TRUE(breach(R"({"pattern":"^[ab]*$"})", '"' + std::string(200'000, 'a') + "c\""));
}

TEST(Schema, APatternRefusesOnlyWhatEveryClientWould) {
  const auto cases = std::to_array<std::array<const char*, 3>>({
      {R"(^\\S+\\s\\S+$)", "山田　太郎", "山田太郎"},
      {R"(^\\w+$)", "José", "José!"},
      {R"(^\\W+$)", "é", "e"},
      {R"(^\\d{3}$)", "１２３", "東京都"},
      {R"(^[\\p{L}\\p{N} ]{1,255}$)", "手綱 2", "a-b"},
      {R"(^(?!\\.)[\\u0061-z.]+$)", "a.b", ".a"},
  });
  for (const auto& [pattern, good, bad] : cases) {
    const std::string schema = fmt::format(R"({{"pattern":"{}"}})", pattern);
    EXPECT_FALSE(breach(schema, fmt::format(R"("{}")", good))) << pattern;
    EXPECT_TRUE(breach(schema, fmt::format(R"("{}")", bad))) << pattern;
  }
  EXPECT_FALSE(breach(R"({"pattern":"^(a+)+\\1$"})", '"' + std::string(100, 'a') + "!\""));
}

TEST(Schema, WhatIsNotCheckedNeverMakesAValueFail) {
  for (const char* unchecked : {R"({"format":"date"})", R"({"$ref":"other.json"})",
                                R"({"x-rule":1})", R"({"pattern":"("})"}) {
    for (const char* around : {R"({{"not":{0}}})", R"({{"oneOf":[{0},{{}}]}})",
                               R"({{"if":{0},"then":false}})", R"({{"not":{{"not":{0}}}}})"}) {
      const std::string schema = fmt::format(fmt::runtime(around), unchecked);
      EXPECT_FALSE(breach(schema, R"("a")")) << schema;
    }
  }
  EXPECT_FALSE(breach(R"({"uniqueItems":true})", "[9007199254740992,9007199254740993]"));
}

TEST(Schema, AReferenceGoesThroughArrays) {
  const std::string schema =
      R"({"properties":{"a":{"anyOf":[{"type":"string"}]},"b":{"$ref":"#/properties/a/anyOf/0"}}})";
  EXPECT_FALSE(breach(schema, R"({"b":"x"})"));
  EXPECT_TRUE(breach(schema, R"({"b":1})"));
}

TEST(Schema, AgreesWithTheOfficialTestSuite) {
  const std::filesystem::path suite = "/usr/share/json-schema-test-suite/tests";
  if (!exists(suite)) GTEST_SKIP() << "json-schema-test-suite is not installed";
  int cases = 0;
  for (const char* draft : {"draft4", "draft6", "draft7"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(suite / draft)) {
      if (!file.is_regular_file()) continue;
      std::ostringstream text;
      text << std::ifstream(file.path()).rdbuf();
      for (const Json& group : Json::parse(text.str()).value().children()) {
        const Json schema = group["schema"];
        const bool is_all_checked = file.path().parent_path() == suite / draft &&
                                    !schema.raw().contains("http") &&
                                    !schema.raw().contains(R"("#foo")");
        for (const Json& test : group["tests"].children()) {
          if (test["valid"].boolean() == false && !is_all_checked) continue;
          EXPECT_EQ(!breach_of(schema, test["data"]), test["valid"].boolean())
              << file.path() << ": " << test["description"].text();
          ++cases;
        }
      }
    }
  }
  EXPECT_GT(cases, 1000);
}

}  // namespace

}  // namespace tazuna
