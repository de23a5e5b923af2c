#include "gateway/fleet/probe_model.hpp"

#include "formats/engine/engine_error.hpp"
#include "gateway/fleet/run_script.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {

net::Task<std::expected<ProbedCapabilities, Ending>> probe_model(Engine& engine,
                                                                 const std::string& upstream,
                                                                 net::Client& client) {
  ByName<Engine::Probed>& known = engine.probed();
  const auto earlier = known.find(upstream);
  if (earlier != known.end() && !earlier->second.stale) co_return earlier->second.probed;

  const std::uint64_t generation = engine.generation();
  const auto probe = adapter_for(engine.facts()->kind).probe(upstream);
  if (const auto fault = co_await run_script(*probe, client)) {
    co_return std::unexpected(ending_for(*fault, engine.settings()));
  }
  if (probe->outcome() == Probe::Outcome::turned_away) {
    co_return std::unexpected(overloaded(engine.settings()));
  }
  const ProbedCapabilities& probed = probe->probed();
  if (engine.generation() != generation) co_return probed;
  if (probe->outcome() == Probe::Outcome::unreliable) {
    co_return earlier == known.end() ? probed : earlier->second.probed;
  }
  if (known.insert_or_assign(upstream, Engine::Probed{probed}).second) {
    LogLine("a model was probed")
        .with("engine", engine.settings().name)
        .with("model", upstream)
        .with("continues_thought", probed.continues_thought ? "true" : "false")
        .with("continues_answer", probed.continues_answer ? "true" : "false")
        .info();
  }
  co_return probed;
}

}  // namespace tazuna
