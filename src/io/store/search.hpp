#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/chat/error.hpp"
#include "base/util/time_zone.hpp"
#include "base/wire/report.hpp"
#include "io/store/database.hpp"

namespace tazuna {

inline constexpr std::int64_t usual_page_rows = 50;
inline constexpr std::int64_t max_page_rows = 1000;
inline constexpr std::int64_t max_export_rows = 100'000;

enum class TurnEvent : std::uint8_t { observed, resumed, preempted, closed, stopped };
inline constexpr EnumNames<TurnEvent, 5> turn_event_names = {
    {"observed", "resumed", "preempted", "closed", "stopped"}};

// Without the blanks that pasting, or a Japanese keyboard, leaves around a name.
std::string trim_typed(std::string_view text);
// A reply's id, such as chatcmpl-…, becomes its turn's. Any other text stays.
std::string as_turn_id(std::string_view text);

// Which ledger rows are wanted. An empty text asks for any.
struct Search {
  // From the parameters that docs/admin-api.yaml lists.
  static Result<Search> parse(const ByName<std::string>& parameters, bool is_export,
                              std::int64_t now_unix_ms, const TimeZone& zone = {});

  std::string user = {};
  std::string model = {};
  std::string status = {};
  std::string thought_end = {};
  std::string words = {};
  std::string before_id = {};
  std::int64_t since_unix_ms = 0;
  std::int64_t slower_than_ms = -1;
  std::int64_t limit = usual_page_rows;
  std::string end_user = {};
  std::string team = {};
  std::optional<TurnEvent> event = {};
};

// The newest first.
Stored<Report> search_ledger(Database& database, Search search);

// One row, or none.
Stored<Report> find_row(Database& database, std::string_view id);
Stored<Report> find_text(Database& database, std::string_view id);

}  // namespace tazuna
