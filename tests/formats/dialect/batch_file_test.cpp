#include "formats/dialect/batch_file.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "support/property.hpp"
#include "support/requests.hpp"

namespace tazuna {
namespace {

std::string line_named(int id) {
  return fmt::format(R"({{"custom_id":"{}","url":"/v1/chat/completions","body":{}}})", id,
                     body_with(""));
}

RC_GTEST_PROP(BatchFile, KeepsEveryByteAndNumbersLinesAsAnEditorDoes, ()) {
  const int count = pick(1, 5);
  std::string file = one_in(2) ? "\xEF\xBB\xBF" : "";
  for (int i = 0; i < count; ++i)
    file += line_named(i) + text_from({"\r\n", " \n", "\n"}, 3) + "\n";
  const std::int64_t repeated_on = std::ranges::count(file, '\n') + 1;
  file += line_named(0) + text_from({"\r\n", "\n"}, 2);

  BatchFileReader reader;
  std::string kept;
  for (std::size_t at = 0, size = 0; at < file.size(); at += size) {
    size = static_cast<std::size_t>(pick(1, 200));
    const auto lines =
        reader.feed(std::string_view(file).substr(at, size), at + size >= file.size()).value();
    for (const FileLine& line : lines) {
      RC_ASSERT(parse_batch_line(line.text).has_value() == (line.position <= count));
      kept += line.text;
    }
  }
  RC_ASSERT(kept == file);
  RC_ASSERT(reader.lines() == count + 1);
  const FileFindings findings = FileFindings::from_json(reader.findings().to_json());
  RC_ASSERT(findings.problems.size() == 1U);
  RC_ASSERT(findings.problems[0].line.value() == repeated_on);
}

TEST(BatchFile, AResultIsOneLine) {
  const std::string line = result_line("t", Json::of("a\nb"), "{\r\n}");
  EXPECT_EQ(line.find('\n'), line.size() - 1);
  EXPECT_EQ(Json::parse(line).value()["custom_id"].text(), "a\nb");
}

}  // namespace
}  // namespace tazuna
