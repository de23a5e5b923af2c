#include "io/store/open_lines.hpp"

#include <gtest/gtest.h>

#include "support/stores.hpp"

namespace tazuna {
namespace {

using OpenLines = EitherStore;

TEST_P(OpenLines, OnlyTheHolderGivesALineItsOneResult) {
  Database database = open_store(place()).value();
  Statements sql(database);
  insert_file(sql, {.id = "f", .user = "ann", .purpose = "batch"});
  add_lines(sql, "f", std::vector<FileLine>{{0, "request"}});
  ASSERT_TRUE(insert_batch(
      sql, {"batch_1", "ann", "key", "/v1/responses", "f", BatchStatus::in_progress, 1}));
  const auto claim = [&](const Holder& holder) {
    std::int64_t bytes_left = 1000;
    return claim_lines(sql, holder, "batch_1", 5, bytes_left, 0);
  };
  const Holder frozen{"a", 7};
  const Holder other{"b", 1};
  const ClaimedLine first = claim(frozen).at(0);
  save_news(sql, frozen,
            {{first.id, LineNews::Kind::goes_on, SavedTranscript{{"So", "", {}}, {}, "m", {}}}}, 0);
  dismiss_holder(sql, {"a", 6});
  EXPECT_TRUE(claim(other).empty());

  dismiss_holder(sql, frozen);
  const ClaimedLine second = claim(other).at(0);
  EXPECT_EQ(second.turn_id, first.turn_id);
  EXPECT_EQ(SavedTranscript::from_json(second.transcript).value().transcript.thought, "So");
  save_news(sql, frozen, {{first.id, LineNews::Kind::completed, {}, "late"}}, 0);
  for (int tries = 0; tries < 2; ++tries) {
    save_news(sql, other, {{first.id, LineNews::Kind::completed, {}, "result"}}, 0);
  }

  const Batch batch = find_batch(sql, "ann", "batch_1", 0).value();
  EXPECT_EQ(std::pair(batch.status, batch.completed),
            std::pair(BatchStatus::completed, std::int64_t{1}));
  EXPECT_EQ(lines_from(sql, results_file_id("batch_1", false), 0).at(0).text, "result");
  EXPECT_TRUE(sql.outcome());
}

INSTANTIATE_TEST_SUITE_P(Store, OpenLines, both_stores(), store_kind);

}  // namespace
}  // namespace tazuna
