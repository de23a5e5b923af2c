#include "io/store/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <span>
#include <utility>

#include "base/util/nearest.hpp"
#include "formats/config/quantity.hpp"
#include "io/store/totals.hpp"

namespace tazuna {
namespace {

constexpr std::string_view after_every_id = "g";
constexpr std::int64_t parts_at_once = 8;
constexpr std::size_t max_search_bytes = 1000;

const Report& ledger_report() {
  using enum Report::Kind;
  static const Report empty{{{"id", text},
                             {"arrived", time},
                             {"user", text},
                             {"profile", text},
                             {"path", text},
                             {"client", optional_text},
                             {"trace_id", optional_text},
                             {"model", text},
                             {"priority", text},
                             {"status", text},
                             {"error", optional_text},
                             {"prompt_tokens"},
                             {"thinking_tokens"},
                             {"answer_tokens"},
                             {"resumed_tokens"},
                             {"saved_tokens"},
                             {"first_grant"},
                             {"ceiling"},
                             {"extensions"},
                             {"thinking_reason", text},
                             {"thought_end", text},
                             {"redactions"},
                             {"waited_ms"},
                             {"first_token_ms"},
                             {"took_ms"},
                             {"legs", json},
                             {"internal", json},
                             {"intent", json},
                             {"withheld_tools", json},
                             {"decisions", json},
                             {"generated_tokens"},
                             {"cached_tokens"},
                             {"reread_tokens"},
                             {"ceiling_reason", optional_text},
                             {"early_exit", json},
                             {"end_user", optional_text},
                             {"team", optional_text},
                             {"waits", json},
                             {"observed", json},
                             {"estimated", json},
                             {"error_message", optional_text}}};
  return empty;
}

std::string select_rows(std::string_view condition) {
  std::string columns;
  for (const auto& [name, kind] : ledger_report().columns) {
    std::string_view source = name == "user" ? "username" : name;
    if (name == "error_message")
      source = "(SELECT message FROM error_messages WHERE id = ledger.id)";
    columns += fmt::format("{}{}{}", columns.empty() ? "" : ", ", source,
                           kind == Report::Kind::time ? "_unix_ms" : "");
  }
  return fmt::format("SELECT {} FROM ledger WHERE {}", columns, condition);
}

Stored<Report> as_report(Report report, Stored<std::vector<Database::Row>> rows) {
  if (!rows) return std::unexpected(rows.error());
  report.rows = *std::move(rows);
  return report;
}

// Both hold for a ledger row and for its totals.
constexpr std::string_view has_fields =
    "?1 IN ('', username) AND ?2 IN ('', model) AND ?3 IN ('', status) AND ?4 IN ('', thought_end) "
    "AND ?13 IN ('', end_user) AND ?14 IN ('', team)";
constexpr std::string_view has_words =
    "(?5 = '' OR lower(username || ' ' || end_user || ' ' || model || ' ' || client || ' ' || "
    "error) LIKE ?5 ESCAPE "
    "'!')";

// The totals' condition may hold for more than the rows' does, but never for less.
struct EventCondition {
  std::string_view of_row;
  std::string_view of_totals;
};

EventCondition condition_of(std::optional<TurnEvent> event) {
  constexpr std::string_view closed = "thought_end IN ('ceiling', 'busy', 'unfinished')";
  if (!event) return {"TRUE", "TRUE"};
  switch (*event) {
    case TurnEvent::observed: return {"observed <> '[]'", "observed > 0"};
    case TurnEvent::resumed: return {"saved_tokens > 0", "resumes > 0"};
    case TurnEvent::preempted:
      return {R"(legs LIKE '%"end":"preempted"%')", "coalesce(preempted, 1) > 0"};
    case TurnEvent::closed: return {closed, closed};
    case TurnEvent::stopped:
      return {R"(status = 'cancelled' AND legs LIKE '%"end":"cancelled"%')",
              "status = 'cancelled'"};
  }
  std::unreachable();
}

// The latest days or hours that hold a match, with their first and last ids.
std::string select_parts(const Search& search) {
  const auto parts_in = [&](std::string_view totals) {
    return fmt::format(
        R"sql(SELECT start_unix_ms, min(first_id) AS first_id, max(last_id) AS last_id FROM {}
              WHERE span_ms = ?8 AND start_unix_ms >= ?9 AND start_unix_ms < ?10
                AND last_id >= ?12 AND first_id <= ?15 AND first_id < ?7
                AND max_took_ms > ?6 AND {} AND {} AND {}
              GROUP BY 1 ORDER BY 1 DESC LIMIT ?11)sql",
        totals, has_fields, has_words, condition_of(search.event).of_totals);
  };
  std::string parts = parts_in(totals_for({.end_user = search.end_user, .team = search.team}));
  if (search.words.empty()) return parts;
  // Words can be part of an end user's name, which only one table has. Each table has its own
  // limit, so that its scan ends early.
  return fmt::format(
      R"sql(SELECT start_unix_ms, min(first_id), max(last_id)
            FROM (SELECT * FROM ({}) AS of_users UNION ALL SELECT * FROM ({}) AS of_members) AS parts
            GROUP BY 1 ORDER BY 1 DESC LIMIT ?11)sql",
      parts, parts_in("member_totals"));
}

std::string as_like_pattern(std::string_view words) {
  std::string pattern;
  for (const char it : words) {
    if (it == '%' || it == '_' || it == '!') pattern += '!';
    pattern += it;
  }
  return words.empty() ? "" : '%' + pattern + '%';
}

// A stretch of the ledger.
struct Stretch {
  std::int64_t start_unix_ms = 0;
  std::int64_t end_unix_ms = INT64_MAX;
  std::string first_id = {};
  std::string last_id = std::string(after_every_id);
};

Stored<std::vector<Database::Row>> rows_where(Database& database, std::string_view condition,
                                              const Search& search, const Stretch& stretch,
                                              std::int64_t limit) {
  return database.query(
      select_rows(fmt::format(
          "{} AND {} AND {} AND took_ms > ?6 AND id || '' < ?7 AND arrived_unix_ms >= ?8 "
          "AND arrived_unix_ms < ?9 ORDER BY id DESC LIMIT ?12",
          condition, has_fields, condition_of(search.event).of_row)),
      {search.user, search.model, search.status, search.thought_end, search.words,
       search.slower_than_ms, search.before_id,
       std::max(stretch.start_unix_ms, search.since_unix_ms), stretch.end_unix_ms, stretch.first_id,
       std::min<std::string_view>(stretch.last_id, search.before_id), limit, search.end_user,
       search.team});
}

// Adds a stretch's matches to `rows`. The totals say which of its days hold one, and then which of
// their hours, so the ledger needs no index for each field.
// NOLINTNEXTLINE(misc-no-recursion): one level for each span
Stored<> collect(Database& database, const Search& search, const Stretch& stretch,
                 std::span<const Duration> finer_spans, std::vector<Database::Row>& rows) {
  const auto wanted = [&] { return search.limit - std::ssize(rows); };
  if (finer_spans.empty()) {
    auto found = rows_where(database, fmt::format("id BETWEEN ?10 AND ?11 AND {}", has_words),
                            search, stretch, wanted());
    if (!found) return std::unexpected(found.error());
    std::ranges::move(*found, std::back_inserter(rows));
    return {};
  }
  const std::int64_t span = finer_spans.front().count();
  for (std::int64_t end = stretch.end_unix_ms; wanted() > 0;) {
    const auto parts = database.query(
        select_parts(search),
        {search.user, search.model, search.status, search.thought_end, search.words,
         search.slower_than_ms, search.before_id, span,
         std::max(stretch.start_unix_ms, search.since_unix_ms - span + 1), end, parts_at_once,
         stretch.first_id, search.end_user, search.team, stretch.last_id});
    if (!parts) return std::unexpected(parts.error());
    for (const Database::Row& part : *parts) {
      end = number_in(part[0]);
      Stored<> done = collect(database, search, {end, end + span, part[1], part[2]},
                              finer_spans.subspan(1), rows);
      if (!done || wanted() == 0) return done;
    }
    if (std::ssize(*parts) < parts_at_once) break;
  }
  return {};
}

std::optional<std::string> set_parameter(Search& search, std::string_view name,
                                         const std::string& value, std::int64_t now_unix_ms,
                                         const TimeZone& zone) {
  if (name == "since" || name == "period" || name == "slower_than") {
    const auto duration = parse_duration(value);
    if (!duration) return duration.error();
    if (name == "since") search.since_unix_ms = now_unix_ms - duration->count();
    if (name == "period") search.since_unix_ms = Period(*duration, now_unix_ms, zone).start_unix_ms;
    if (name == "slower_than") search.slower_than_ms = duration->count();
  }
  if (name == "search" && value.size() > max_search_bytes) {
    return fmt::format("must be at most {} bytes", max_search_bytes);
  }
  if (name == "event") {
    search.event = turn_event_names.find(value);
    if (!search.event) return suggest(value, names_of(turn_event_names));
  }
  if (name == "status" && !status_names.find(value)) return suggest(value, names_of(status_names));
  if (name == "thought_end" && !thought_end_names.find(value)) {
    return suggest(value, names_of(thought_end_names));
  }
  return std::nullopt;
}

}  // namespace

std::string trim_typed(std::string_view text) {
  static const Pattern blanks(R"(\A[\s\p{Z}]+|[\s\p{Z}]+\z)");
  return blanks.replace_all(std::string(text), "");
}

std::string as_turn_id(std::string_view text) {
  static const Pattern reply_id(R"(\A[a-z_]+[-_]([0-9a-f]{24})\z)");
  return reply_id.replace_all(std::string(text), R"(\1)");
}

Result<Search> Search::parse(const ByName<std::string>& parameters, bool is_export,
                             std::int64_t now_unix_ms, const TimeZone& zone) {
  const auto get = [&](std::string_view name) {
    const auto found = parameters.find(name);
    return found == parameters.end() ? std::string() : trim_typed(found->second);
  };
  Search search{.user = get("user"),
                .model = get("model"),
                .status = get("status"),
                .thought_end = get("thought_end"),
                .words = as_turn_id(lowercase(get("search"))),
                .before_id = get("before"),
                .end_user = get("end_user"),
                .team = get("team")};
  for (const auto& [name, value] : parameters) {
    const auto problem =
        value.empty() ? std::nullopt : set_parameter(search, name, value, now_unix_ms, zone);
    if (problem) return std::unexpected(invalid_field(name, *problem));
  }
  const std::int64_t most = is_export ? max_export_rows : max_page_rows;
  if (is_export) search.limit = most;
  if (!get("limit").empty()) search.limit = number_in(get("limit"));
  if (search.limit < 1 || search.limit > most) {
    return std::unexpected(
        invalid_field("limit", fmt::format("must be a whole number from 1 to {}", most)));
  }
  return search;
}

Stored<Report> search_ledger(Database& database, Search search) {
  if (search.before_id.empty()) search.before_id = after_every_id;
  static const Pattern an_id(R"(\A(?:[0-9a-f]{24}|[0-9a-f]{32})\z)");
  if (an_id.found_in(search.words)) {
    constexpr std::string_view has_id =
        "id IN (SELECT ?5 UNION SELECT id FROM ledger WHERE trace_id = ?5 AND trace_id != '')";
    return as_report(ledger_report(), rows_where(database, has_id, search, {}, search.limit));
  }

  search.words = as_like_pattern(search.words);
  Report report = ledger_report();
  const Stored<> done =
      collect(database, search, {}, std::array{spans.day, spans.hour}, report.rows);
  if (!done) return std::unexpected(done.error());
  return report;
}

Stored<Report> find_row(Database& database, std::string_view id) {
  return as_report(ledger_report(), database.query(select_rows("id = ?"), {as_turn_id(id)}));
}

Stored<Report> find_text(Database& database, std::string_view id) {
  using enum Report::Kind;
  return as_report({{{"request", text}, {"thought", text}, {"answer", text}}},
                   database.query("SELECT request, thought, answer FROM texts WHERE id = ?", {id}));
}

}  // namespace tazuna
