#include "gateway/fleet/legs.hpp"

#include <fmt/core.h>

#include "base/util/ensure.hpp"
#include "base/util/text.hpp"
#include "core/session/session.hpp"
#include "gateway/fleet/placement.hpp"
#include "gateway/fleet/run_script.hpp"
#include "gateway/fleet/slot_release.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr Duration max_revival_time = std::chrono::seconds(5);

enum class LegOutcome : std::uint8_t {
  ended,
  hung_up,  // while the engine was still generating
  engine_failed,
};

// One leg of a turn, in a slot.
class LegRun {
 public:
  LegRun(LiveTurn& live, Queue::Entry& entry, Engine& engine, const ModelSettings& model)
      : live_(live),
        text_(live.text()),
        entry_(entry),
        engine_(engine),
        model_(model),
        kind_(engine.facts()->kind),
        adapter_(adapter_for(kind_)),
        pass_(engine.breaker().begin_leg()) {
    ensure(!live.client, "a turn runs one leg at a time");
    live.client = engine.pool().client(engine.settings().stall_timeout, live.owner.trace_headers);
    live.running_on = &engine;
  }
  LegRun(const LegRun&) = delete;
  LegRun& operator=(const LegRun&) = delete;

  ~LegRun() {
    engine_.breaker().end_leg();
    live_.client.reset();
    live_.running_on = nullptr;
  }

  net::Task<LegOutcome> run() {
    Turn& turn = *live_.turn;
    const Route route = live_.prompt.route;
    Result<ProbedCapabilities> probed;
    if (route == Route::chat) probed = co_await probe();
    if (turn.is_over() || !entry_.engine()) co_return LegOutcome::ended;
    live_.cached_on = &engine_;
    if (!probed) {
      turn.open_leg(engine_.settings().name);
      co_return end(Ending::failure(probed.error()));
    }
    const LegContext context{live_.prompt,
                             engine_.settings(),
                             model_.upstream,
                             *probed,
                             engine_.context_of(model_.upstream),
                             turn.plan().priority,
                             live_.owner.cache_salt,
                             kind_};
    LegCapabilities capabilities =
        route == Route::chat
            ? adapter_.capabilities(context)
            : LegCapabilities{.continues_answer = true, .context_size = context.context_size};
    capabilities.closes_cleanly = engine_.closes_of(model_.upstream).closes_cleanly();
    auto order =
        turn.begin_leg({engine_.settings().name, model_.name, capabilities, probed->format});
    if (!order) co_return LegOutcome::ended;

    const auto script = leg_script(context, *std::move(order));
    const auto fault = co_await run_script(*script, *live_.client, [&](bool is_mid_stream) {
      pass_on_output(*script, is_mid_stream);
    });
    if (fault && fault->kind == net::Fault::Kind::stalled) co_await revive_engine();
    if (turn.next() != NextAction::read_engine) {
      co_return script->left_engine_running() ? LegOutcome::hung_up : LegOutcome::ended;
    }
    Ending ending = script->ending();
    if (fault && ending.kind == Ending::Kind::failed) {
      ending.error = describe(*fault, engine_.settings());
    }
    co_return end(std::move(ending));
  }

 private:
  net::Task<Result<ProbedCapabilities>> probe() {
    ByName<Engine::Probed>& known = engine_.probed();
    const auto earlier = known.find(model_.upstream);
    if (earlier != known.end() && !earlier->second.stale) co_return earlier->second.probed;

    const auto probe = adapter_.probe(model_.upstream);
    const auto fault = co_await run_script(*probe, *live_.client);
    if (fault) co_return std::unexpected(describe(*fault, engine_.settings()));
    if (probe->worst_status() > 500) {
      co_return std::unexpected(
          engine_unavailable(engine_.settings(), fmt::format("status {}", probe->worst_status())));
    }
    // A 500 may be the template's lasting answer, or passing trouble. Nothing is learned from it.
    const ProbedCapabilities& probed = probe->probed();
    if (probe->worst_status() == 500) {
      co_return earlier == known.end() ? probed : earlier->second.probed;
    }
    if (known.insert_or_assign(model_.upstream, Engine::Probed{probed}).second) {
      LogLine("a model was probed")
          .with("engine", engine_.settings().name)
          .with("model", model_.upstream)
          .with("continues_thought", probed.continues_thought ? "true" : "false")
          .with("continues_answer", probed.continues_answer ? "true" : "false")
          .info();
    }
    co_return probed;
  }

  net::Task<> revive_engine() {
    if (!adapter_.revive) co_return;
    HttpCall call = adapter_.revive(model_.upstream);
    const auto client = engine_.pool().client(max_revival_time, {});
    co_await client->send(std::move(call.path), std::move(call.body));
  }

  void pass_on_output(LegScript& script, bool is_mid_stream) {
    Turn& turn = *live_.turn;
    turn.on_usage(script.usage());
    if (text_) text_->set_others_wait(entry_.holds_up_others());
    const std::size_t furthest = turn.failures().furthest();
    LegProgress progress;
    NextAction next = turn.next();
    for (Delta& delta : script.take_deltas()) {
      progress.tokens += delta.tokens();
      next = turn.on_delta(std::move(delta));
    }
    progress.got_further = turn.failures().furthest() > furthest;
    note_close();
    progress.preemption_cost = turn.preemption_cost();
    entry_.report(progress);
    if (progress.got_further) {
      live_.outage.reset();
      engine_.on_leg_progress(pass_);
    }
    if (next != NextAction::read_engine) live_.client->hang_up();
    if (!live_.prompt.stream) return;
    // At a leg's end the reply waits for the ending too, and then writes once.
    if (is_mid_stream && !turn.is_over()) {
      live_.reply_wake.notify_now();
    } else {
      live_.reply_wake.notify();
    }
  }

  void note_close() {
    if (const auto outcome = text_ ? text_->take_close_outcome() : std::nullopt) {
      engine_.closes_of(model_.upstream).add(*outcome);
    }
  }

  LegOutcome end(Ending ending) {
    // What one engine is not set up for, another of the model's may be.
    if (is_misconfiguration(ending.error.code) && model_.engines.size() > 1) {
      ending.error.code = ErrorCode::engine_failed;
    }
    const bool failed =
        ending.kind == Ending::Kind::failed && !is_misconfiguration(ending.error.code);
    if (failed) {
      live_.failed_on = &engine_;
      LogLine("a leg failed")
          .with("id", live_.owner.id)
          .with("engine", engine_.settings().name)
          .with("error", name_of(ending.error.code))
          .warn();
      engine_.on_leg_failure();
    }
    if (ending.kind == Ending::Kind::too_long && trim_recalled(live_.prompt)) {
      ending.kind = Ending::Kind::context_trimmed;
    }
    ending.ran_alone = engine_.breaker().ran_alone(pass_);
    const bool hung_up = ending.kind == Ending::Kind::overthought;
    live_.turn->on_ending(std::move(ending));
    note_close();
    if (failed) return LegOutcome::engine_failed;
    return hung_up ? LegOutcome::hung_up : LegOutcome::ended;
  }

  LiveTurn& live_;
  TextTurn* text_;
  Queue::Entry& entry_;
  Engine& engine_;
  const ModelSettings& model_;
  EngineKind kind_;
  const Adapter& adapter_;
  Breaker::Pass pass_;
};

net::Task<LegOutcome> run_leg(LiveTurn& live, Queue::Entry& entry, Engine& engine,
                              const ModelSettings& model) {
  LegRun leg(live, entry, engine, model);
  co_return co_await leg.run();
}

}  // namespace

net::Task<> run_legs(Fleet& fleet, const Settings& settings, LiveTurn& live, Queue::Entry& entry) {
  const auto needs_leg = [&] { return live.turn->next() == NextAction::run_leg; };
  while (needs_leg()) {
    const Placement placement = co_await wait_for_slot(live, entry, settings, fleet);
    // A leg that follows at once keeps the slot, and with it the engine's cache of the prompt.
    while (needs_leg() && entry.engine() && fleet[*entry.engine()].slots() > 0 &&
           placement.as_of == fleet.settings()) {
      Engine& engine = fleet[*entry.engine()];
      const LegOutcome outcome = co_await run_leg(live, entry, engine, *placement.model);
      if (outcome == LegOutcome::engine_failed) break;
      if (outcome == LegOutcome::hung_up && needs_leg() && entry.engine()) {
        co_await until_slot_is_released(fleet.loop(), live, engine, placement.model->upstream);
      }
    }
  }
}

}  // namespace tazuna
