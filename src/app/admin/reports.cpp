#include "app/admin/call.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/config/quantity.hpp"
#include "io/net/off_loop.hpp"
#include "io/store/search.hpp"
#include "io/store/statistics.hpp"
#include "io/store/thoughts.hpp"

namespace tazuna {
namespace {

Whose whose_of(AdminCall& call) {
  return {trim_typed(call.query["user"]), trim_typed(call.query["end_user"]),
          trim_typed(call.query["team"])};
}

// It is also spelled on the store's thread, since a large report would hold up the loop.
template <typename Read, typename Spell>
AdminResult reply_with(AdminCall& call, Store& store, Read read, Spell spell) {
  co_return co_await ask_store(call.loop(), store, [&](Database& database) -> Result<AdminReply> {
    auto found = read(database);
    if (!found) return std::unexpected(store_failed(found.error()));
    return spell(*std::move(found));
  });
}

AdminReply as_array(const Report& report) {
  return {report.json()};
}

AdminReply as_it_is(std::string json) {
  return {std::move(json)};
}

// `read` gets the database, the period and the settings.
template <typename Read, typename Spell>
AdminResult reply_for_period(AdminCall& call, Read read, Spell spell) {
  const auto length = parse_duration(call.query["since"].empty() ? "24h" : call.query["since"]);
  if (!length) co_return std::unexpected(invalid_field("since", length.error()));
  const SharedSettings settings = call.gateway.settings();
  const Period period(*length, unix_ms_now(), settings->timezone);
  co_return co_await reply_with(
      call, call.reports, [&](Database& database) { return read(database, period, *settings); },
      spell);
}

// An error's message can quote the request, and admin.read_key reads no user's text.
void hide_messages_from_reader(const AdminCall& call, Report& rows) {
  if (!call.is_read_only) return;
  const std::size_t column = rows.index_of("error_message");
  for (Report::Row& row : rows.rows) row.at(column).clear();
}

AdminResult reply_with_search(AdminCall& call, bool is_export) {
  auto search =
      Search::parse(call.query, is_export, unix_ms_now(), call.gateway.settings()->timezone);
  if (!search) co_return std::unexpected(search.error());
  const auto limit = static_cast<std::size_t>(search->limit);
  if (is_export) ++search->limit;  // One more row shows whether there are more.
  bool was_cut = false;
  auto reply = co_await reply_with(
      call, call.reports, [&](Database& database) { return search_ledger(database, *search); },
      [&](Report report) {
        was_cut = report.rows.size() > limit;
        if (was_cut) report.rows.pop_back();
        hide_messages_from_reader(call, report);
        return is_export ? AdminReply{report.csv(), "text/csv; charset=utf-8"} : as_array(report);
      });
  if (was_cut) call.exchange.add_header("X-Tazuna-Truncated", "true");
  if (is_export) {
    call.exchange.add_header("Content-Disposition", R"(attachment; filename="requests.csv")");
  }
  co_return reply;
}

// From the connection that writes, so that a turn that has just ended is there.
AdminResult reply_with_row(AdminCall& call, Stored<Report> (*find)(Database&, std::string_view),
                           const char* if_none) {
  return reply_with(
      call, call.store, [&call, find](Database& database) { return find(database, call.subject); },
      [&call, if_none](Report report) -> Result<AdminReply> {
        if (report.rows.empty()) return std::unexpected(Error{ErrorCode::not_found, if_none});
        hide_messages_from_reader(call, report);
        return AdminReply{report.json(report.rows[0])};
      });
}

}  // namespace

AdminResult get_users(AdminCall& call) {
  const std::string& by = call.query["by"];
  if (!by.empty() && by != "user" && by != "end_user") {
    co_return std::unexpected(
        invalid_field("by", "must be user or end_user; /api/teams has the teams"));
  }
  const UserRows rows = by == "end_user" ? UserRows::by_end_user : UserRows::by_user;
  co_return co_await reply_for_period(
      call,
      [rows, whose = whose_of(call)](Database& database, const Period& period,
                                     const Settings& settings) {
        return report_users(database, period, settings, rows, whose.team);
      },
      as_array);
}

AdminResult get_teams(AdminCall& call) {
  return reply_for_period(call, report_teams, as_array);
}

AdminResult get_thinking(AdminCall& call) {
  const Whose whose{call.subject, whose_of(call).end_user};
  const std::string account = account_of(whose.user, whose.end_user);
  std::string profile_name;
  std::vector<CeilingFinding> ceilings;
  const auto bins = co_await reply_for_period(
      call,
      [&](Database& database, const Period& period, const Settings& settings) -> Stored<Report> {
        profile_name = latest_profile(database, period, whose.user).value_or("");
        auto counts = count_thoughts(database, period, whose.user, !whose.end_user.empty());
        if (!counts) return std::unexpected(counts.error());
        ceilings = find_ceilings((*counts)[account], settings, whose.user);
        return report_thoughts(database, period, whose);
      },
      as_array);
  if (!bins) co_return bins;

  const Profile* profile = call.gateway.settings()->find_profile(whose.user, profile_name);
  const std::optional<Tokens> grant =
      profile ? call.gateway.services().state.learner.usual_grant(account, profile->thinking)
              : std::nullopt;
  co_return AdminReply{
      JsonObject()
          .number_or_null("grant", grant)
          .number_or_null("ceiling", grant ? std::optional(profile->thinking.max) : std::nullopt)
          .raw("bins", bins->body)
          .raw("ceilings", to_json(ceilings))
          .close()};
}

AdminResult get_history(AdminCall& call) {
  return reply_for_period(
      call,
      [whose = whose_of(call)](Database& database, const Period& period, const Settings&) {
        return report_history(database, period, whose);
      },
      as_array);
}

AdminResult get_savings(AdminCall& call) {
  return reply_for_period(
      call,
      [whose = whose_of(call)](Database& database, const Period& period, const Settings&) {
        return report_savings(database, period, whose);
      },
      as_it_is);
}

AdminResult get_requests(AdminCall& call) {
  return reply_with_search(call, false);
}

AdminResult export_requests(AdminCall& call) {
  return reply_with_search(call, true);
}

AdminResult get_request(AdminCall& call) {
  return reply_with_row(call, find_row,
                        "No turn with this id has ended. Use the X-Request-Id of a chat reply.");
}

AdminResult get_request_text(AdminCall& call) {
  return reply_with_row(call, find_text,
                        "No text is stored for this id. ledger.text stores it for later turns.");
}

}  // namespace tazuna
