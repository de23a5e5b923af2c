#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "app/admin/call.hpp"
#include "base/wire/json_writer.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_listed_turns = 200;

std::string_view state_of(const LiveTurn& live) {
  const Turn& turn = *live.turn;
  if (turn.next() == NextAction::ask_judge) return "judging";
  if (!live.running_on) return "waiting";
  if (!turn.is_generating()) return "reading";
  return live.text() && !live.text()->is_answering() ? "thinking" : "answering";
}

std::string turn_json(const LiveTurn& live) {
  const Turn& turn = *live.turn;
  const Tally tally = turn.tally();
  return JsonObject()
      .text("id", live.owner.id)
      .text("user", live.owner.user)
      .text("model", turn.model().name)
      .text("priority", priority_names.of(turn.plan().priority))
      .text("state", state_of(live))
      .text_or_null("engine", live.running_on ? live.running_on->settings().name : "")
      .number("age_ms", (steady_now() - live.owner.arrived).count())
      .number("waited_ms", live.waiting.elapsed().count())
      .number("thinking_tokens", tally.thinking_tokens)
      .number("answer_tokens", tally.answer_tokens)
      .number("grant", live.text() ? live.text()->grant().tokens() : tally.first_grant)
      .number("ceiling", tally.ceiling)
      .number("legs", std::ssize(tally.legs))
      .close();
}

EngineGauges gauges_of(const Services& services, const std::string& name) {
  const EngineId id = services.fleet.id_of(name);
  const Engine& engine = services.fleet[id];
  EngineGauges gauges{.name = name, .is_up = !engine.trouble(), .is_drained = engine.is_drained()};
  for (const EngineId part : services.fleet.with_servers(id)) {
    const Engine& server = services.fleet[part];
    gauges.slots += server.facts() ? server.facts()->slots : 0;
    gauges.trusted_slots += server.trusted_slots();
    gauges.busy += services.fleet.queue().busy(part);
    if (server.lease()) gauges.leased = gauges.leased.value_or(0) + *server.lease();
  }
  return gauges;
}

std::string engine_json(const Services& services, const std::string& name) {
  const Engine& engine = services.fleet[services.fleet.id_of(name)];
  const EngineGauges gauges = gauges_of(services, name);
  std::string_view state = gauges.is_up ? "up" : "down";
  if (gauges.is_drained) state = gauges.busy + engine.held_by_others() > 0 ? "draining" : "drained";
  return JsonObject()
      .text("name", name)
      .text_or_null("kind", engine.facts() ? engine_kind_names.of(engine.facts()->kind) : "")
      .text("state", state)
      .text_or_null("problem", engine.trouble().value_or(Error()).message)
      .number("slots", gauges.slots)
      .number("trusted_slots", gauges.trusted_slots)
      .number("busy", gauges.busy)
      .close();
}

Result<AdminReply> set_drained(const AdminCall& call, bool drained) {
  if (!call.gateway.settings()->engines.contains(call.subject)) {
    return std::unexpected(
        Error{ErrorCode::not_found, "No engine has this name. GET /api/now lists them."});
  }
  call.gateway.set_drained(call.subject, drained);
  LogLine(drained ? "an engine was drained" : "an engine was resumed")
      .with("engine", call.subject)
      .with("peer", call.exchange.peer())
      .info();
  return AdminReply{"{}"};
}

}  // namespace

AdminResult get_gateway(AdminCall& call) {
  const Settings& settings = *call.gateway.settings();
  co_return AdminReply{JsonObject()
                           .text("version", TAZUNA_VERSION)
                           .boolean("read_only", call.is_read_only)
                           .boolean("stores_text", settings.ledger.keeps_text)
                           .raw("profiles", to_json(names_in(settings.profiles)))
                           .close()};
}

AdminResult get_now(AdminCall& call) {
  JsonArray engines;
  for (const auto& [name, unused] : call.gateway.settings()->engines) {
    engines.raw(engine_json(call.gateway.services(), name));
  }
  std::vector<const LiveTurn*> all;
  std::vector<const LiveTurn*> waiting;
  for (const auto& [id, live] : call.gateway.services().turns.all()) {
    (live->is_waiting() ? waiting : all).push_back(live);
  }
  JsonObject now;
  now.number("running", std::ssize(all)).number("waiting", std::ssize(waiting));
  all.insert(all.end(), waiting.begin(), waiting.end());
  JsonArray turns;
  for (std::size_t i = 0; i < std::min(all.size(), max_listed_turns); ++i) {
    turns.raw(turn_json(*all[i]));
  }
  co_return AdminReply{now.raw("engines", engines.close()).raw("turns", turns.close()).close()};
}

AdminResult get_metrics(AdminCall& call) {
  Gauges gauges{.store_is_failing = call.store.is_failing(),
                .store_failures = call.store.failures(),
                .dropped_writes = call.store.dropped()};
  for (const auto& [name, unused] : call.gateway.settings()->engines) {
    gauges.engines.push_back(gauges_of(call.gateway.services(), name));
  }
  for (const auto& [id, live] : call.gateway.services().turns.all()) {
    ++(live->is_waiting() ? gauges.waiting : gauges.running)[live->turn->plan().priority];
  }
  co_return AdminReply{call.gateway.metrics().text(gauges),
                       "text/plain; version=0.0.4; charset=utf-8"};
}

AdminResult cancel_turn(AdminCall& call) {
  const auto& live = call.gateway.services().turns.all();
  const auto found = live.find(call.subject);
  if (found == live.end()) {
    co_return std::unexpected(
        Error{ErrorCode::not_found, "No turn with this id is open. It may have just ended."});
  }
  LogLine("a turn was cancelled")
      .with("id", call.subject)
      .with("peer", call.exchange.peer())
      .info();
  found->second->owner.cancel.cancel(
      Error{.code = ErrorCode::cancelled_by_operator,
            .message = "The operator cancelled this request. Ask them before you send it again.",
            .is_final = true});
  co_return AdminReply{"{}"};
}

AdminResult drain_engine(AdminCall& call) {
  co_return set_drained(call, true);
}

AdminResult resume_engine(AdminCall& call) {
  co_return set_drained(call, false);
}

}  // namespace tazuna
