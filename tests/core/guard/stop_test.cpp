#include "core/guard/stop.hpp"

#include "support/property.hpp"

namespace tazuna {
namespace {

RC_GTEST_PROP(Stop, IsFoundAtTheSamePlaceForEverySplitAndNothingOfItIsReleased, ()) {
  const std::string whole = text_from({"a", "b", "c"}, 20);
  const std::vector<std::string> stops = {"a" + text_from({"a", "b"}, 3),
                                          "b" + text_from({"b", "c"}, 2)};
  const auto expected = find_stop(whole, 0, stops);

  std::string answer;
  std::optional<Span> found;
  for (const auto piece : split_anywhere(whole, 4)) {
    RC_ASSERT(answer.size() - held_for_stop(answer, stops) <=
              (expected ? expected->start : whole.size()));
    answer += piece;
    found = find_stop(answer, answer.size() - piece.size(), stops);
    if (found) break;
  }
  RC_ASSERT(found == expected);
}

}  // namespace
}  // namespace tazuna
