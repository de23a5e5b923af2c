#include "app/admin/call.hpp"
#include "base/wire/json_writer.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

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
  int held_by_others = 0;
  for (const EngineId part : services.fleet.with_servers(engine.id())) {
    held_by_others += services.fleet[part].held_by_others();
  }
  std::string_view state = gauges.is_up ? "up" : "down";
  if (gauges.is_drained) state = gauges.busy + held_by_others > 0 ? "draining" : "drained";
  return JsonObject()
      .text("name", name)
      .text_or_null("kind", engine.facts() ? engine_kind_names.of(engine.facts()->kind) : "")
      .text("state", state)
      .text_or_null("problem", engine.trouble().value_or(Error()).message)
      .number("slots", gauges.slots)
      .number("trusted_slots", gauges.trusted_slots)
      .number("busy", gauges.busy)
      .text("health", engine_health_names.of(engine.health()))
      .number("busy_elsewhere", held_by_others)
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
                           .raw("teams", to_json(names_in(settings.teams)))
                           .text("timezone", settings.timezone.name())
                           .close()};
}

std::string engines_json(const AdminCall& call) {
  JsonArray engines;
  for (const auto& [name, unused] : call.gateway.settings()->engines) {
    engines.raw(engine_json(call.gateway.services(), name));
  }
  return engines.close();
}

AdminResult get_metrics(AdminCall& call) {
  Gauges gauges{.store_is_failing = call.store.is_failing(),
                .store_failures = call.store.failures(),
                .dropped_writes = call.store.dropped(),
                .dropped_traces = call.gateway.spans().dropped_turns()};
  for (const auto& [name, unused] : call.gateway.settings()->engines) {
    gauges.engines.push_back(gauges_of(call.gateway.services(), name));
  }
  for (const auto& [id, live] : call.gateway.services().turns.all()) {
    ++(live->is_waiting() ? gauges.waiting : gauges.running)[live->turn->plan().priority];
  }
  co_return AdminReply{call.gateway.metrics().text(gauges),
                       "text/plain; version=0.0.4; charset=utf-8"};
}

AdminResult drain_engine(AdminCall& call) {
  co_return set_drained(call, true);
}

AdminResult resume_engine(AdminCall& call) {
  co_return set_drained(call, false);
}

}  // namespace tazuna
