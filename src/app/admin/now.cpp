#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "app/admin/call.hpp"
#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "io/store/gateways.hpp"
#include "io/store/search.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_listed_turns = 200;
constexpr std::size_t max_searched_turns = 2000;
// The operator needs this gateway's own turns most when the store is in trouble.
constexpr Duration max_wait_for_peers = std::chrono::seconds(1);

// An empty text asks for any.
struct TurnFilter {
  std::string user = {};
  std::string team = {};
  std::string priority = {};
  std::string words = {};  // in lower case

  bool passes(const Json& turn) const;
};

bool TurnFilter::passes(const Json& turn) const {
  const auto is = [&](std::string_view field, const std::string& wanted) {
    return wanted.empty() || turn[field].text() == wanted;
  };
  const std::string names = fmt::format("{} {} {} {}", turn["user"].text(), turn["end_user"].text(),
                                        turn["model"].text(), turn["client"].text());
  return is("user", user) && is("team", team) && is("priority", priority) &&
         (is("id", words) || lowercase(names).contains(words));
}

net::Task<std::vector<GatewayNews>> ask_for_peers(const AdminCall& call) {
  struct Answer {
    net::Signal came;
    std::vector<GatewayNews> news = {};
  };
  const GatewayState& state = call.gateway.services().state;
  if (!state.is_shared || call.store.is_failing()) co_return std::vector<GatewayNews>();
  auto answer = std::make_shared<Answer>(net::Signal(call.loop()));
  call.store.ask([answer, &loop = call.loop(), own = state.gateway](Database& database) mutable {
    net::post(loop, [answer = std::move(answer),
                     news = news_of_peers(database, own, unix_ms_now())]() mutable {
      if (news) answer->news = *std::move(news);
      answer->came.notify();
    });
  });
  net::Alarm deadline(call.loop(), [&] { answer->came.notify(); });
  deadline.set(max_wait_for_peers);
  co_await answer->came.wait();
  co_return std::move(answer->news);
}

// Those that run come first, but they leave half of the list to those that wait.
std::string list_turns(std::vector<Json> running, std::vector<Json> waiting) {
  std::ranges::sort(running, {}, [](const Json& it) { return it["id"].text(); });
  std::ranges::sort(waiting, {}, [](const Json& it) {
    return std::tuple(it["wait_cause"].text().ends_with("_limit"),
                      priority_names.find(it["priority"].text()), it["place"].integer(),
                      it["id"].text());
  });
  const std::size_t kept_for_waiting = std::min(waiting.size(), max_listed_turns / 2);
  running.resize(std::min(running.size(), max_listed_turns - kept_for_waiting));
  waiting.resize(std::min(waiting.size(), max_listed_turns - running.size()));
  JsonArray turns;
  for (const Json& turn : running) turns.raw(turn.raw());
  for (const Json& turn : waiting) turns.raw(turn.raw());
  return turns.close();
}

// The first gateway is this one.
JsonObject join_gateways(std::vector<GatewayNews> all, const TurnFilter& filter) {
  JsonArray gateways;
  std::vector<Json> running;
  std::vector<Json> waiting;
  std::int64_t running_count = 0;
  std::int64_t waiting_count = 0;
  for (GatewayNews& news : all) {
    const Json open = Json::parse_or_absent(std::move(news.open_turns));
    gateways.raw(JsonObject()
                     .text("id", news.gateway)
                     .forward("host", open["host"])
                     .boolean("is_this", &news == all.data())
                     .number("age_ms", std::max<std::int64_t>(
                                           all[0].written_unix_ms - news.written_unix_ms, 0))
                     .forward("running", open["running"])
                     .forward("waiting", open["waiting"])
                     .close());
    running_count += open["running"].integer().value_or(0);
    waiting_count += open["waiting"].integer().value_or(0);
    for (const Json& turn : open["turns"].children()) {
      if (filter.passes(turn)) (turn["place"].given() ? waiting : running).push_back(turn);
    }
  }
  JsonObject now;
  now.number("running", running_count)
      .number("waiting", waiting_count)
      .number("matching", std::ssize(running) + std::ssize(waiting))
      .raw("gateways", gateways.close())
      .raw("turns", list_turns(std::move(running), std::move(waiting)));
  return now;
}

}  // namespace

AdminResult get_now(AdminCall& call) {
  const TurnFilter filter{.user = trim_typed(call.query["user"]),
                          .team = trim_typed(call.query["team"]),
                          .priority = call.query["priority"],
                          .words = as_turn_id(lowercase(trim_typed(call.query["search"])))};
  if (!filter.priority.empty() && !priority_names.find(filter.priority)) {
    co_return std::unexpected(
        invalid_field("priority", suggest(filter.priority, names_of(priority_names))));
  }
  std::vector<GatewayNews> all = co_await ask_for_peers(call);
  const Services& services = call.gateway.services();
  all.insert(all.begin(), {services.state.gateway, unix_ms_now(),
                           open_turns_json(services, max_searched_turns)});
  const std::string admin;  // No user has this name.
  JsonObject now = co_await OffLoop(call.loop(), admin).run([&] {
    return join_gateways(std::move(all), filter);
  });
  co_return AdminReply{now.raw("engines", engines_json(call)).close()};
}

AdminResult cancel_turn(AdminCall& call) {
  if (cancel_for_operator(call.gateway.services().turns, call.subject)) {
    LogLine("a turn was cancelled")
        .with("id", call.subject)
        .with("peer", call.exchange.peer())
        .info();
    co_return AdminReply{"{}"};
  }
  const std::vector<GatewayNews> peers = co_await ask_for_peers(call);
  const auto has_it = [&](const GatewayNews& it) {
    return it.open_turns.contains(R"("id":)" + json_string(call.subject));
  };
  if (std::ranges::none_of(peers, has_it)) {
    co_return std::unexpected(
        Error{ErrorCode::not_found, "No turn with this id is open. It may have just ended."});
  }
  const Notice notice{Notice::Kind::turn_cancelled, "", call.subject, call.source()};
  const Stored<> posted = co_await ask_store(call.loop(), call.store, [&](Database& database) {
    return database.transaction([&] { return post_notice(database, notice, unix_ms_now()); });
  });
  if (!posted) co_return std::unexpected(store_failed(posted.error()));
  co_return AdminReply{"{}"};
}

}  // namespace tazuna
