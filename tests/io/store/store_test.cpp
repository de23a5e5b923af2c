#include "io/store/store.hpp"

#include <gmock/gmock.h>

#include <array>
#include <future>
#include <stdexcept>

#include "io/store/search.hpp"
#include "support/stores.hpp"

namespace tazuna {
namespace {

using testing::HasSubstr;
using Rows = std::vector<Database::Row>;
using StoreTest = StoreFolder;

constexpr std::array steps = {"CREATE TABLE t (a); INSERT INTO t VALUES (1)",
                              "ALTER TABLE t ADD b DEFAULT 2"};

TEST_F(StoreTest, AMigrationLeavesAPrivateBackupThatTheOldReleaseOpens) {
  ASSERT_TRUE(open_store(path(), std::span(steps).first(1)));
  ASSERT_TRUE(open_store(path(), steps));
  ASSERT_TRUE(open_store(path(), steps));
  std::vector<std::string> backups;
  for (const auto& file : std::filesystem::directory_iterator(folder())) {
    if (file.path().string().starts_with(path() + ".schema-")) backups.push_back(file.path());
  }
  ASSERT_EQ(backups.size(), 1);
  EXPECT_EQ(std::filesystem::status(backups[0]).permissions(), std::filesystem::perms(0600));
  EXPECT_EQ(open_store(backups[0], std::span(steps).first(1))->query("SELECT * FROM t").value(),
            (Rows{{"1"}}));
}

TEST_F(StoreTest, LeavesAnotherProgramsDatabaseAlone) {
  ASSERT_TRUE(Database::open(path())->change("CREATE TABLE theirs (a)"));
  EXPECT_THAT(open_store(path()).error(), HasSubstr("another program"));
}

TEST_F(StoreTest, AFailedWriteIsTriedAgainAndCountedOnce) {
  {
    Store store(open_store(path()).value());
    store.write([first = true](Database&) mutable -> Stored<> {
      if (std::exchange(first, false)) return std::unexpected("disk full");
      return {};
    });
    std::promise<bool> failed;
    store.record({.id = "a", .user = "o'brien\"", .profile = "p"});
    store.ask([&](Database&) { failed.set_value(true); });
    failed.get_future().get();
  }
  Database database = open_store(path()).value();
  EXPECT_THAT(find_row(database, "a")->json(), HasSubstr(R"("user":"o'brien\"")"));
  EXPECT_EQ(database.query("SELECT requests FROM totals").value(), (Rows{{"1"}, {"1"}, {"1"}}));
}

TEST_F(StoreTest, ABacklogOfSeveralTransactionsIsWrittenWhole) {
  {
    Store store(open_store(path()).value());
    for (int i = 0; i < 2500; ++i) {
      store.record({.id = std::to_string(i), .user = "u", .profile = "p"});
    }
  }
  EXPECT_EQ(open_store(path())->query("SELECT count(*) FROM ledger").value(), (Rows{{"2500"}}));
}

TEST_F(StoreTest, AWriteThatAlwaysFailsHoldsUpNoOtherForGood) {
  std::promise<void> written;
  Store store(open_store(path()).value());
  store.write([](Database&) -> Stored<> { throw std::runtime_error("a bug"); });
  store.write([&](Database&) -> Stored<> {
    written.set_value();
    return {};
  });
  written.get_future().get();
  EXPECT_EQ(store.dropped(), 1);
}

}  // namespace
}  // namespace tazuna
