#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/chat/error.hpp"
#include "base/wire/report.hpp"
#include "io/store/database.hpp"

namespace tazuna {

inline constexpr std::int64_t usual_page_rows = 50;
inline constexpr std::int64_t max_page_rows = 1000;
inline constexpr std::int64_t max_export_rows = 100'000;

// Which ledger rows are wanted. An empty text asks for any.
struct Search {
  // From the parameters that docs/admin-api.yaml lists.
  static Result<Search> parse(const ByName<std::string>& parameters, bool is_export,
                              std::int64_t now_unix_ms);

  std::string user = {};
  std::string model = {};
  std::string status = {};
  std::string thought_end = {};
  std::string words = {};
  std::string before_id = {};
  std::int64_t since_unix_ms = 0;
  std::int64_t slower_than_ms = -1;
  std::int64_t limit = usual_page_rows;
};

// The newest first.
Stored<Report> search_ledger(Database& database, Search search);

// One row, or none.
Stored<Report> find_row(Database& database, std::string_view id);
Stored<Report> find_text(Database& database, std::string_view id);

}  // namespace tazuna
