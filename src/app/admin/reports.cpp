#include "app/admin/call.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/config/quantity.hpp"
#include "io/net/off_loop.hpp"
#include "io/store/search.hpp"
#include "io/store/statistics.hpp"

namespace tazuna {
namespace {

Result<Period> period_of(AdminCall& call) {
  const auto length = parse_duration(call.query["since"].empty() ? "24h" : call.query["since"]);
  if (!length) return std::unexpected(invalid_field("since", length.error()));
  return Period(*length, unix_ms_now());
}

// It is also spelled on the store's thread, since a large report would hold up the loop.
template <typename Read, typename Spell>
AdminResult reply_with(AdminCall& call, Store& store, Read read, Spell spell) {
  co_return co_await ask_store(call.loop(), store, [&](Database& database) -> Result<AdminReply> {
    const Stored<Report> report = read(database);
    if (!report) return std::unexpected(store_failed(report.error()));
    return spell(*report);
  });
}

AdminReply as_array(const Report& report) {
  return {report.json()};
}

template <typename Read, typename Spell>
AdminResult reply_for_period(AdminCall& call, Read read, Spell spell) {
  const auto period = period_of(call);
  if (!period) co_return std::unexpected(period.error());
  co_return co_await reply_with(
      call, call.reports, [&](Database& database) { return read(database, *period); }, spell);
}

AdminResult reply_with_search(AdminCall& call, bool is_export) {
  const auto search = Search::parse(call.query, is_export, unix_ms_now());
  if (!search) co_return std::unexpected(search.error());
  if (is_export) {
    call.exchange.add_header("Content-Disposition", R"(attachment; filename="requests.csv")");
  }
  co_return co_await reply_with(
      call, call.reports, [&](Database& database) { return search_ledger(database, *search); },
      [&](const Report& report) {
        return is_export ? AdminReply{report.csv(), "text/csv; charset=utf-8"} : as_array(report);
      });
}

// From the connection that writes, so that a turn that has just ended is there.
AdminResult reply_with_row(AdminCall& call, Stored<Report> (*find)(Database&, std::string_view),
                           const char* if_none) {
  return reply_with(
      call, call.store, [&call, find](Database& database) { return find(database, call.subject); },
      [if_none](const Report& report) -> Result<AdminReply> {
        if (report.rows.empty()) return std::unexpected(Error{ErrorCode::not_found, if_none});
        return AdminReply{report.json(report.rows[0])};
      });
}

}  // namespace

AdminResult get_users(AdminCall& call) {
  return reply_for_period(
      call,
      [settings = call.gateway.settings()](Database& database, const Period& period) {
        return report_users(database, period, *settings);
      },
      as_array);
}

AdminResult get_thinking(AdminCall& call) {
  std::string profile_name;
  const auto bins = co_await reply_for_period(
      call,
      [&](Database& database, const Period& period) {
        profile_name = latest_profile(database, period, call.subject).value_or("");
        return report_thoughts(database, period, call.subject);
      },
      as_array);
  if (!bins) co_return bins;

  const Settings& settings = *call.gateway.settings();
  std::string grant = "null";
  std::string ceiling = "null";
  if (const auto profile = settings.profiles.find(profile_name);
      profile != settings.profiles.end()) {
    const ThinkingSettings& thinking = profile->second.thinking;
    if (const auto usual =
            call.gateway.services().state.learner.usual_grant(call.subject, thinking)) {
      grant = std::to_string(*usual);
      ceiling = std::to_string(thinking.max);
    }
  }
  co_return AdminReply{
      JsonObject().raw("grant", grant).raw("ceiling", ceiling).raw("bins", bins->body).close()};
}

AdminResult get_history(AdminCall& call) {
  return reply_for_period(
      call,
      [user = call.query["user"]](Database& database, const Period& period) {
        return report_history(database, period, user);
      },
      as_array);
}

AdminResult get_savings(AdminCall& call) {
  Stored<Report> early_exit;
  co_return co_await reply_for_period(
      call,
      [&, user = call.query["user"]](Database& database, const Period& period) {
        early_exit = report_early_exit(database, period, user);
        return early_exit ? report_savings(database, period, user) : early_exit;
      },
      [&](const Report& report) {
        JsonObject savings;
        for (const Report::Row& row : report.rows) {
          savings.raw(row[0], JsonObject().raw("turns", row[1]).raw("tokens", row[2]).close());
        }
        return AdminReply{savings.raw("early_exit", early_exit->json(early_exit->rows[0])).close()};
      });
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
