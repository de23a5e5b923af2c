#include "gateway/fleet/probe_model.hpp"

#include <fmt/core.h>

#include "formats/engine/engine_error.hpp"
#include "gateway/fleet/run_script.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

void log_probe(const Engine& engine, const ModelSettings& model, const ProbedCapabilities& probed) {
  LogLine("a model was probed")
      .with("engine", engine.settings().name)
      .with("model", model.upstream)
      .with("continues_thought", probed.continues_thought ? "true" : "false")
      .with("continues_answer", probed.continues_answer ? "true" : "false")
      .with("format", probed.format.is_known() ? probed.format.description() : "unknown")
      .info();
  if (probed.thinks && !probed.format.is_known()) {
    LogLine(fmt::format("Model {0} thinks in an unknown format. {1} Set models.{0}.reasoning.",
                        model.name, unknown_format_consequences))
        .warn();
  }
}

}  // namespace

net::Task<std::expected<ProbedCapabilities, Ending>> probe_model(Engine& engine,
                                                                 const ModelSettings& model,
                                                                 net::Client& client) {
  Engine::Probes& known = engine.probed();
  const Engine::Probes::key_type key{model.upstream, model.reasoning};
  const auto earlier = known.find(key);
  if (earlier != known.end() && !earlier->second.stale) co_return earlier->second.probed;

  const std::uint64_t generation = engine.generation();
  Probe probe(adapter_for(engine.facts()->kind).examine, model.upstream, model.reasoning);
  if (const auto fault = co_await run_script(probe, client)) {
    co_return std::unexpected(ending_for(*fault, engine.settings()));
  }
  if (probe.outcome() == Probe::Outcome::turned_away) {
    co_return std::unexpected(overloaded(engine.settings()));
  }
  const ProbedCapabilities& probed = probe.probed();
  if (engine.generation() != generation) co_return probed;
  if (probe.outcome() == Probe::Outcome::unreliable) {
    co_return earlier == known.end() ? probed : earlier->second.probed;
  }
  if (known.insert_or_assign(key, Engine::Probed{probed}).second) log_probe(engine, model, probed);
  co_return probed;
}

}  // namespace tazuna
