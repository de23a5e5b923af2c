#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "io/store/schema.hpp"

namespace tazuna {

class StoreFolder : public testing::Test {
 protected:
  StoreFolder() { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  ~StoreFolder() override { std::filesystem::remove_all(folder_); }

  const std::string& folder() const { return folder_; }
  std::string path() const { return folder_ + "/t.db"; }

 private:
  std::string folder_ = testing::TempDir() + "tazuna-XXXXXX";
};

// An empty store of each kind. tests/e2e/test_cluster.py starts PostgreSQL and runs its half.
class EitherStore : public StoreFolder, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    place_ = path();
    if (GetParam() == "Sqlite") return;
    const char* url = std::getenv("TAZUNA_POSTGRES");  // NOLINT(concurrency-mt-unsafe)
    if (!url) GTEST_SKIP() << "TAZUNA_POSTGRES is not set";
    const std::string schema = "t" + hex(folder().substr(folder().size() - 6));
    ASSERT_TRUE(Database::open(url).value().change("CREATE SCHEMA " + schema));
    place_ = url + ("?options=-csearch_path%3D" + schema);
  }

  const std::string& place() const { return place_; }

 private:
  std::string place_;
};

inline auto both_stores() {
  return testing::Values("Sqlite", "Postgres");
}

inline std::string store_kind(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace tazuna
