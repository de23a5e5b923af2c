#include "base/wire/multipart.hpp"

#include <gtest/gtest.h>

#include "support/property.hpp"

namespace tazuna {
namespace {

RC_GTEST_PROP(Multipart, GivesEachPartWholeHoweverItIsFed, ()) {
  const std::string content =
      text_from({"a", "\r\n", "\r\n-", "-", "\r\n--edg", "\n--edge", "\ra"}, 8) + ".";
  const std::string body =
      "--edge\r\nContent-Disposition: form-data; name=purpose\r\n\r\nbatch\r\n"
      "--edge\r\ncontent-disposition: form-data; filename=\"a; \\\"b\\\".jsonl\"; name=\"file\"\r\n"
      "Content-Type: text/plain\r\n\r\n" +
      content + "\r\n--edge--\r\n";
  auto reader =
      MultipartReader::for_type(R"(Multipart/Form-Data; charset=utf-8; boundary="edge")").value();
  std::string seen;
  for (std::size_t at = 0, size = 0; at < body.size(); at += size) {
    size = static_cast<std::size_t>(pick(1, 40));
    const auto pieces = reader.feed(std::string_view(body).substr(at, size)).value();
    for (const auto& [name, filename, bytes, is_first] : pieces) {
      if (is_first) seen.append("|").append(name).append("|").append(filename).append("|");
      seen += bytes;
    }
  }
  RC_ASSERT(reader.is_done());
  RC_ASSERT(seen == R"(|purpose||batch|file|a; "b".jsonl|)" + content);
}

TEST(Multipart, RefusesWhatIsNoForm) {
  EXPECT_FALSE(MultipartReader::for_type("application/json"));
  EXPECT_FALSE(MultipartReader::for_type("multipart/form-data"));
  auto reader = MultipartReader::for_type("multipart/form-data; boundary=b").value();
  EXPECT_FALSE(reader.feed("--b\r\n" + std::string(9000, 'x')));
}

}  // namespace
}  // namespace tazuna
