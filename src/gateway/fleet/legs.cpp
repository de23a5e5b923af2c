#include "gateway/fleet/legs.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/util/ensure.hpp"
#include "core/session/session.hpp"
#include "formats/engine/trial_script.hpp"
#include "gateway/fleet/placement.hpp"
#include "gateway/fleet/probe_model.hpp"
#include "gateway/fleet/run_script.hpp"
#include "gateway/fleet/slot_release.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr Duration max_time_to_tell_engine = std::chrono::seconds(5);
// A whole reply waits for it.
constexpr Duration max_time_for_last_trial = std::chrono::seconds(10);

enum class LegOutcome : std::uint8_t {
  ended,
  hung_up,        // while the engine was still generating
  engine_failed,  // and is out of use for a moment
  failed_alone,   // the engine stays in use
  turned_away,
};

// One leg of a turn, in a slot.
class LegRun {
 public:
  LegRun(net::Loop& loop, LiveTurn& live, Queue::Entry& entry, Engine& engine,
         const ModelSettings& model)
      : live_(live),
        text_(live.text()),
        entry_(entry),
        engine_(engine),
        settings_(engine.keep_settings()),
        generation_(engine.generation()),
        model_(model),
        adapter_(adapter_for(engine.facts()->kind)),
        pass_(engine.begin_leg()),
        off_loop_(loop, live.owner.account, live.prompt.turns_in_reply),
        stall_alarm_(loop, [this] {
          has_stalled_ = true;
          live_.client->hang_up();
        }) {
    ensure(!live.client, "a turn runs one leg at a time");
    live.client = engine.pool().client(settings_->stall_timeout, live.owner.trace_headers);
    live.running_on = &engine;
    live.heard_at = live.age();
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
    std::expected<ProbedCapabilities, Ending> probed;
    if (route == Route::chat) probed = co_await probe_model(engine_, model_, *live_.client);
    if (turn.is_over() || !entry_.engine()) co_return LegOutcome::ended;
    live_.cached_on = &engine_;
    if (!probed) {
      turn.open_leg(settings_->name);
      co_return end(std::move(probed).error());
    }

    const LegContext context{live_.prompt,
                             *settings_,
                             model_.upstream,
                             *probed,
                             engine_.context_of(model_.upstream),
                             turn.plan().priority,
                             live_.owner.cache_salt,
                             adapter_.kind,
                             turn.plan().thinks ? model_.defaults_when_thinking : model_.defaults};
    LegCapabilities capabilities = leg_capabilities(context);
    capabilities.closes_cleanly = engine_.closes_of(model_.upstream).closes_cleanly();
    auto order = turn.begin_leg({settings_->name, model_.name, capabilities, probed->format});
    if (!order) co_return LegOutcome::ended;
    const auto script = leg_script(context, *std::move(order));
    const auto fault = co_await play(*script);
    if (turn.next() != NextAction::read_engine) {
      co_return script->left_engine_running() ? LegOutcome::hung_up : LegOutcome::ended;
    }
    Ending ending = script->take_ending();
    if (fault && ending.kind == Ending::Kind::failed) {
      Ending by_fault = ending_for(*fault, *settings_);
      ending.kind = by_fault.kind;
      ending.error = std::move(by_fault.error);
      ending.cause = by_fault.cause;
    }
    const LegOutcome outcome = end(std::move(ending));
    co_return turn.next() == NextAction::run_trial ? co_await run_trial(context) : outcome;
  }

 private:
  // No failure of a trial is the turn's or the engine's. The next leg will meet it, if it lasts.
  net::Task<LegOutcome> run_trial(const LegContext& context) {
    TrialScript script(context, text_->order_trial());
    std::optional<Trial> trial;
    if (entry_.engine()) {
      const Duration limit = settings_->stall_timeout;
      stall_alarm_.set(text_->is_answering() ? std::min(limit, max_time_for_last_trial) : limit);
      const ScriptLoad load{off_loop_, live_.prompt.bytes()};
      const auto fault = co_await run_script(script, *live_.client, &load);
      stall_alarm_.clear();
      if (auto abort = script.abort_call()) co_await tell_engine(*std::move(abort));
      if (!fault && !script.has_failed()) trial = script.trial();
    }
    text_->on_trial(trial, script.usage());
    co_return script.left_engine_running() ? LegOutcome::hung_up : LegOutcome::ended;
  }

  net::Task<std::optional<net::Fault>> play(LegScript& script) {
    stall_alarm_.set(settings_->stall_timeout);
    const ScriptLoad load{off_loop_, live_.prompt.bytes()};
    auto fault = co_await run_script(script, *live_.client, &load, [&](bool is_mid_stream) {
      pass_on_output(script, is_mid_stream);
    });
    stall_alarm_.clear();
    if (fault && has_stalled_) fault->kind = net::Fault::Kind::stalled;
    if (fault && fault->kind == net::Fault::Kind::stalled) co_await revive_engine();
    if (auto abort = script.abort_call()) co_await tell_engine(*std::move(abort));
    co_return fault;
  }

  net::Task<> revive_engine() {
    const bool serves_others = engine_.silence() < settings_->stall_timeout / 2;
    if (!adapter_.revive || serves_others) co_return;
    co_await tell_engine(adapter_.revive(model_.upstream));
  }

  // The leg's own client has been hung up, and the reply does not matter.
  net::Task<> tell_engine(HttpCall call) {
    const auto client = engine_.pool().client(max_time_to_tell_engine, {});
    co_await client->send(std::move(call.path), std::move(call.body));
  }

  void pass_on_output(LegScript& script, bool is_mid_stream) {
    Turn& turn = *live_.turn;
    turn.on_usage(script.usage());
    if (text_) text_->set_others_wait(entry_.holds_up_others());
    const std::size_t furthest = turn.failures().furthest();
    std::vector<Delta> deltas = script.take_deltas();
    watch_for_stall(script, !deltas.empty(), is_mid_stream);

    LegProgress progress;
    NextAction next = turn.next();
    for (Delta& delta : deltas) {
      progress.tokens += delta.tokens();
      next = turn.on_delta(std::move(delta));
    }
    progress.got_further = turn.failures().furthest() > furthest;
    note_close();
    progress.preemption_cost = turn.preemption_cost();
    entry_.report(progress);
    if (progress.got_further) note_progress();
    if (next != NextAction::read_engine) live_.client->hang_up();
    if (!live_.prompt.stream) return;

    // At a leg's end the reply waits for the ending too, and then writes once. This comes last,
    // since notify_now() can run the reply's side to its very end.
    if (is_mid_stream && !turn.is_over()) {
      live_.reply_wake.notify_now();
    } else {
      live_.reply_wake.notify();
    }
  }

  // A stuck engine can still send comments and empty chunks, so only tokens count.
  void watch_for_stall(const LegScript& script, bool has_deltas, bool is_mid_stream) {
    const Tokens generated = script.usage().empty() ? 0 : script.usage().back().generated_tokens;
    const bool has_output = has_deltas || generated != generated_;
    generated_ = generated;
    if (has_output) {
      engine_.on_leg_output();
      live_.heard_at = live_.age();
    }
    if (has_output || !is_mid_stream) stall_alarm_.set(settings_->stall_timeout);
  }

  void note_progress() {
    live_.outage.reset();
    live_.times_turned_away = 0;
    engine_.on_leg_progress(pass_);
  }

  void note_close() {
    if (const auto outcome = text_ ? text_->take_close_outcome() : std::nullopt) {
      engine_.closes_of(model_.upstream).add(*outcome);
    }
  }

  LegOutcome end(Ending ending) {
    LegOutcome outcome = LegOutcome::ended;
    if (ending.kind == Ending::Kind::failed) outcome = place_blame(ending);
    if (ending.kind == Ending::Kind::overthought || ending.kind == Ending::Kind::unreadable) {
      outcome = LegOutcome::hung_up;
    }
    // Embeddings and rerank have no tokens to show progress by.
    if (ending.kind == Ending::Kind::finished) {
      engine_.on_leg_output();
      note_progress();
    }
    if (ending.kind == Ending::Kind::too_long && trim_recalled(live_.prompt)) {
      ending.kind = Ending::Kind::context_trimmed;
    }
    ending.ran_alone = engine_.breaker().ran_alone(pass_);
    live_.turn->on_ending(std::move(ending));
    note_close();
    return outcome;
  }

  LegOutcome place_blame(Ending& ending) {
    live_.failed_on = &engine_;
    if (is_misconfiguration(ending.error.code)) {
      // What one engine is not set up for, another of the model's may be.
      if (model_.engines.size() > 1) ending.error.code = ErrorCode::engine_failed;
      return LegOutcome::failed_alone;
    }
    if (ending.cause == FailureCause::overload) {
      if (++live_.times_turned_away == 1) log("an engine turned a leg away", ending.error);
      return LegOutcome::turned_away;
    }
    log("a leg failed", ending.error);
    // A check or a reload has come between, and knows better what the engine is now.
    if (engine_.generation() != generation_) return LegOutcome::failed_alone;
    if (ending.cause == FailureCause::unknown &&
        !engine_.breaker().is_engine_to_blame(live_.owner.account)) {
      return LegOutcome::failed_alone;
    }
    engine_.on_leg_failure();
    return LegOutcome::engine_failed;
  }

  void log(std::string_view message, const Error& error) const {
    LogLine(message)
        .with("id", live_.owner.id)
        .with("engine", settings_->name)
        .with("error", name_of(error.code))
        .warn();
  }

  LiveTurn& live_;
  TextTurn* text_;
  Queue::Entry& entry_;
  Engine& engine_;
  std::shared_ptr<const EngineSettings> settings_;
  std::uint64_t generation_;
  const ModelSettings& model_;
  const Adapter& adapter_;
  Breaker::Pass pass_;
  OffLoop off_loop_;
  net::Alarm stall_alarm_;
  bool has_stalled_ = false;
  Tokens generated_ = 0;  // in the script's latest call
};

net::Task<LegOutcome> run_leg(net::Loop& loop, LiveTurn& live, Queue::Entry& entry, Engine& engine,
                              const ModelSettings& model) {
  LegRun leg(loop, live, entry, engine, model);
  co_return co_await leg.run();
}

// The client's schema can make even a short answer slow to check.
net::Task<> check_answer(net::Loop& loop, LiveTurn& live) {
  AnswerCheck check = live.text()->begin_check();
  co_await OffLoop(loop, live.owner.account).run([&] { check.run(); });
  live.text()->on_checked(std::move(check));
  live.reply_wake.notify();
}

}  // namespace

net::Task<> run_legs(Fleet& fleet, const Settings& settings, LiveTurn& live, Queue::Entry& entry) {
  net::Loop& loop = fleet.loop();
  const auto needs_leg = [&] { return live.turn->next() == NextAction::run_leg; };
  while (needs_leg()) {
    const Placement placement = co_await wait_for_slot(live, entry, settings, fleet);
    // A leg that follows at once keeps the slot, and with it the engine's cache of the prompt.
    while (needs_leg() && entry.engine() && fleet[*entry.engine()].slots() > 0 &&
           placement.as_of == fleet.settings()) {
      Engine& engine = fleet[*entry.engine()];
      const LegOutcome outcome = co_await run_leg(loop, live, entry, engine, *placement.model);
      if (live.turn->next() == NextAction::check_answer) co_await check_answer(loop, live);
      if (!needs_leg() || outcome == LegOutcome::engine_failed) break;
      if (outcome == LegOutcome::failed_alone || outcome == LegOutcome::turned_away) {
        // A turn that was turned away keeps its slot meanwhile, so that no other is sent in vain.
        if (outcome == LegOutcome::failed_alone) entry.release();
        co_await back_off(loop, live, settings);
        break;
      }
      if (outcome == LegOutcome::hung_up && entry.engine()) {
        co_await until_slot_is_released(loop, live, engine, placement.model->upstream);
      }
    }
  }
}

}  // namespace tazuna
