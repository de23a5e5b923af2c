#include "gateway/fleet/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "gateway/fleet/run_script.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

using namespace std::chrono_literals;

constexpr Duration max_check_silence = 5s;
constexpr Duration check_period_when_up = 2s;
constexpr Duration check_period_when_down = 500ms;
constexpr Duration max_usual_silence = 10s;

}  // namespace

Engine::Engine(net::Loop& loop, EngineId id, const EngineSettings& settings, Hooks hooks,
               bool is_shared)
    : loop_(loop),
      id_(id),
      settings_(std::make_shared<const EngineSettings>(settings)),
      hooks_(std::move(hooks)),
      pool_(hooks_.connect(*settings_)),
      wake_(loop),
      alarm_(std::in_place, loop, [this] { wake_.notify(); }),
      facts_(std::unexpected(engine_unavailable(*settings_, "no reply yet"))),
      lease_(is_shared ? std::optional(0) : std::nullopt) {}

void Engine::reconfigure(const EngineSettings& settings) {
  if (settings == *settings_) return;
  if (std::tie(settings.url, settings.key, settings.kind) !=
      std::tie(settings_->url, settings_->key, settings_->kind)) {
    pool_ = hooks_.connect(settings);
    facts_ = std::unexpected(engine_unavailable(settings, "no reply yet"));
    was_checked_ = false;
    begin_generation();
  }
  settings_ = std::make_shared<const EngineSettings>(settings);
  was_reconfigured_ = true;
  if (client_) client_->hang_up();
  wake_.notify();
  hooks_.on_change();
}

void Engine::set_lease(int slots, int held_by_others) {
  held_by_others_ = held_by_others;
  if (std::exchange(lease_, slots) != slots) hooks_.on_change();
}

void Engine::set_drained(bool drained) {
  if (drained_ == drained) return;
  drained_ = drained;
  hooks_.on_change();
}

net::Task<> Engine::watch() {
  while (!stopped_) {
    was_reconfigured_ = false;
    if (hooks_.is_wanted()) {
      const bool backed_off = breaker_.is_open();
      co_await check();
      if (was_reconfigured_) continue;
      if (backed_off) breaker_.close();
      was_checked_ = true;
      hooks_.on_change();
    }
    if (stopped_) break;
    alarm_->set(pause());
    co_await wake_.wait();
  }
  alarm_.reset();  // Its timer would keep the loop running.
}

net::Task<> Engine::check() {
  const auto checked = keep_settings();
  Survey survey(*checked,
                facts_ && facts_->kind_is_sure ? std::optional(facts_->kind) : std::nullopt);
  client_ = pool_->client(max_check_silence, {});
  const auto fault = co_await run_script(survey, *client_);
  client_.reset();

  // An engine that is working may be slow to say so.
  const bool was_late = fault && fault->kind == net::Fault::Kind::stalled;
  const bool is_working = facts_ && silence() < max_check_silence;
  if (stopped_ || was_reconfigured_ || (was_late && is_working)) co_return;
  is_frozen_ = was_late;
  answered_check_ = !fault;

  Result<EngineFacts> found = survey.facts();
  if (fault) found = std::unexpected(engine_unavailable(*settings_, fault->cause));
  if (found && facts_ && (*found == *facts_ || found->is_unloaded)) co_return;
  report(found);
  if (facts_ && !found) breaker_.trip();
  if (found) facts_when_last_up_ = *found;
  facts_ = std::move(found);
  begin_generation();
}

void Engine::report(const Result<EngineFacts>& found) const {
  if (!found) {
    const bool is_news = facts_ || !was_checked_ || facts_.error().code != found.error().code;
    if (is_news && settings_->only_upstream.empty()) LogLine(found.error().message).warn();
    return;
  }
  if (found->is_unloaded) return;
  LogLine line(fmt::format("engine {} is up", settings_->name));
  line.with("kind", engine_kind_names.of(found->kind));
  if (!settings_->only_upstream.empty()) line.with("model", settings_->only_upstream);
  if (!found->is_router) line.with("slots", found->slots);
  line.info();
  for (const std::string& model :
       found->models_replaced_since(facts_when_last_up_.value_or(*found))) {
    LogLine("an engine no longer serves the model that it did; check the `upstream` of its models")
        .with("engine", settings_->name)
        .with("model", model)
        .warn();
  }
  if (found->models.empty() && settings_->only_upstream.empty()) {
    LogLine(fmt::format(
                "Engine {} lists no model. Load one, or check that its URL ends before /v1/models.",
                settings_->name))
        .warn();
  }
}

void Engine::begin_generation() {
  ++generation_;
  closes_.clear();
  mark_probes_stale();
}

void Engine::mark_probes_stale() {
  for (auto& [model, probed] : probed_) probed.stale = true;
}

Duration Engine::pause() const {
  if (!facts_) return check_period_when_down;
  return breaker_.is_open() ? breaker_.back_off() : check_period_when_up;
}

std::optional<Tokens> Engine::context_of(std::string_view upstream) const {
  if (facts_ && facts_->context_of(upstream)) return facts_->context_of(upstream);
  for (const auto& [model, known] : probed_) {
    if (model.first == upstream && known.probed.context_size) return known.probed.context_size;
  }
  return std::nullopt;
}

std::string Engine::identity_of(std::string_view upstream) const {
  if (!facts_when_last_up_) return "";
  const auto found = facts_when_last_up_->identities.find(upstream);
  return found == facts_when_last_up_->identities.end() ? "" : found->second;
}

std::optional<Error> Engine::outage() const {
  if (drained_) {
    return Error{ErrorCode::engine_unavailable,
                 fmt::format("The operator has drained engine {}. Send the request again later.",
                             settings_->name)};
  }
  return was_checked_ ? trouble() : std::nullopt;
}

std::optional<Error> Engine::trouble() const {
  if (!facts_) return facts_.error();
  if (breaker_.keeps_failing()) return engine_failing(*settings_, "its replies keep failing");
  return std::nullopt;
}

EngineHealth Engine::health() const {
  const std::optional<Error> problem = trouble();
  if (!problem) return EngineHealth::up;
  if (!was_checked_) return EngineHealth::unchecked;
  if (problem->code == ErrorCode::engine_refused_key) return EngineHealth::refused_key;
  return answered_check_ ? EngineHealth::failing : EngineHealth::unreachable;
}

bool Engine::is_silent() const {
  return breaker_.legs_running() > 0 && silence() > max_usual_silence;
}

Breaker::Pass Engine::begin_leg() {
  if (breaker_.legs_running() == 0) on_leg_output();
  return breaker_.begin_leg();
}

void Engine::on_leg_progress(Breaker::Pass& pass) {
  if (breaker_.on_progress(pass)) hooks_.on_change();
}

void Engine::on_leg_failure() {
  mark_probes_stale();
  if (stopped_ || !breaker_.trip()) return;
  alarm_->set(pause());
  hooks_.on_change();
}

void Engine::stop() {
  if (std::exchange(stopped_, true)) return;
  if (client_) client_->hang_up();
  wake_.notify();
}

}  // namespace tazuna
