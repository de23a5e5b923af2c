#include "gateway/fleet/fleet.hpp"

#include <algorithm>
#include <iterator>

namespace tazuna {
namespace {

// An engine that has never answered is more likely misconfigured than restarting. This is short
// enough for a stream to get a real 503.
constexpr Duration max_wait_for_first_contact = std::chrono::seconds(8);

}  // namespace

void Fleet::configure(const SharedSettings& settings) {
  std::erase_if(in_use_, [](const auto& it) { return it.expired(); });
  in_use_.emplace_back(settings_ = settings);
  const std::size_t known = engines_.size();
  for (const auto& [name, engine] : settings->engines) {
    if (!ids_.contains(name)) add_engine(engine, is_shared_store(settings->store));
  }
  // The queue must know every engine before any of them reports a change.
  queue_.configure(settings->queue, engines_.size());
  for (const auto& [name, engine] : settings->engines) engines_[id_of(name)].reconfigure(engine);
  for (EngineId id = known; id < engines_.size(); ++id) engines_[id].start();
}

void Fleet::add_engine(const EngineSettings& engine, bool is_shared) {
  const EngineId id = engines_.size();
  ids_.emplace(engine.name, id);
  Engine::Hooks hooks{
      .on_change =
          [this, id] {
            changed_.notify();
            queue_.on_engine_change(id, engines_[id].slots());
          },
      .is_wanted = [this, name = engine.name] { return is_wanted(name); },
      .connect = [this](const EngineSettings& it) { return connect_(loop_, it.url, it.key); }};
  engines_.emplace_back(loop_, engine, std::move(hooks), is_shared);
}

bool Fleet::is_wanted(const std::string& name) const {
  return std::ranges::any_of(in_use_, [&](const auto& it) {
    const SharedSettings settings = it.lock();
    return settings && settings->engines.contains(name);
  });
}

std::vector<EngineId> Fleet::engines_of(const ModelSettings& model) const {
  std::vector<EngineId> ids;
  std::ranges::transform(model.engines, std::back_inserter(ids),
                         [&](const std::string& name) { return ids_.at(name); });
  return ids;
}

Fleet::Destination Fleet::route(const Models& models,
                                const std::function<bool(const Engine&)>& is_avoided) const {
  const auto is_up = [&](EngineId id) { return !engines_[id].outage(); };
  for (const ModelSettings* model : models) {
    const std::vector<EngineId> all = engines_of(*model);
    std::vector<EngineId> liked = all;
    std::erase_if(liked, [&](EngineId id) { return is_avoided(engines_[id]); });
    if (std::ranges::any_of(liked, is_up)) return {model, liked, {}};
    if (std::ranges::any_of(all, is_up)) return {model, all, {}};
  }
  // It keeps its place with the first model, so that recovery goes in order.
  const std::vector<EngineId> down = engines_of(*models.front());
  return {models.front(), down, engines_[down.front()].outage()};
}

Duration Fleet::max_wait_for_recovery(const Models& models, Duration max_outage) const {
  Duration longest = {};
  for (const ModelSettings* model : models) {
    for (const EngineId id : engines_of(*model)) {
      const Engine& engine = engines_[id];
      if (engine.outage()->code == ErrorCode::engine_refused_key) continue;
      longest = std::max(longest, engine.was_ever_up() ? max_outage : max_wait_for_first_contact);
    }
  }
  return std::min(longest, max_outage);
}

std::optional<Tokens> Fleet::context_of(const ModelSettings& model) const {
  std::optional<Tokens> smallest;
  for (const EngineId id : engines_of(model)) {
    const auto context = engines_[id].context_of(model.upstream);
    if (context && (!smallest || context < smallest)) smallest = context;
  }
  return smallest;
}

std::optional<Error> Fleet::outage(const Settings& settings) const {
  std::optional<Error> why =
      Error{ErrorCode::engine_unavailable, "No engine is configured. Add one."};
  for (const auto& [name, unused] : settings.engines) {
    const Engine& engine = engines_[ids_.at(name)];
    if (engine.facts() && !engine.is_drained()) return std::nullopt;
    why = engine.facts() ? engine.outage() : engine.facts().error();
  }
  return why;
}

void Fleet::stop() {
  for (Engine& engine : engines_) engine.stop();
  queue_.stop();
  changed_.notify();
}

}  // namespace tazuna
