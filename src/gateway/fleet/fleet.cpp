#include "gateway/fleet/fleet.hpp"

#include <algorithm>
#include <iterator>
#include <set>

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
  assign_ids(*settings);
  // The queue must know every engine before any of them reports a change.
  queue_.configure(settings->queue, engines_.size());
  for (const auto& [name, engine] : settings->engines) engines_[id_of(name)].reconfigure(engine);
  for (EngineId id = known; id < engines_.size(); ++id) engines_[id].start();
}

// The legs that run on a renamed engine still count against its slots.
void Fleet::assign_ids(const Settings& settings) {
  ByName<EngineId> assigned;
  std::set<EngineId> taken;
  for (const auto& [by_name, by_address] : {std::pair{true, true}, {false, true}, {true, false}}) {
    for (const auto& [name, wanted] : settings.engines) {
      const auto known = std::ranges::find_if(engines_, [&](const Engine& it) {
        return !taken.contains(it.id()) && (!by_name || it.settings().name == name) &&
               (!by_address || it.settings().url == wanted.url);
      });
      if (known != engines_.end() && assigned.emplace(name, known->id()).second) {
        taken.insert(known->id());
      }
    }
  }
  for (const auto& [name, engine] : settings.engines) {
    ids_[name] = assigned.contains(name) ? assigned.at(name)
                                         : add_engine(engine, is_shared_store(settings.store));
  }
}

EngineId Fleet::add_engine(const EngineSettings& engine, bool is_shared) {
  const EngineId id = engines_.size();
  Engine::Hooks hooks{
      .on_change = [this, id] { on_engine_change(id); },
      .is_wanted = [this, id] { return is_wanted(id); },
      .connect = [this](const EngineSettings& it) { return connect_(loop_, it.url, it.key); }};
  engines_.emplace_back(loop_, id, engine, std::move(hooks), is_shared);
  return id;
}

void Fleet::on_engine_change(EngineId id) {
  changed_.notify();
  if (engines_[id].is_frozen()) {
    queue_.move_off(id, [this](EngineId other) { return !engines_[other].outage(); });
  }
  queue_.on_engine_change(id, engines_[id].slots(), engines_[id].trusted_slots() > 0);
}

bool Fleet::is_wanted(EngineId id) const {
  const auto is_its_name = [&](const auto& entry) { return ids_.at(entry.first) == id; };
  return std::ranges::any_of(in_use_, [&](const auto& it) {
    const SharedSettings settings = it.lock();
    return settings && std::ranges::any_of(settings->engines, is_its_name);
  });
}

std::vector<EngineId> Fleet::engines_of(const ModelSettings& model) const {
  std::vector<EngineId> ids;
  for (const std::string& name : model.engines) {
    if (std::ranges::count(ids, ids_.at(name)) == 0) ids.push_back(ids_.at(name));
  }
  return ids;
}

Fleet::Destination Fleet::route(const Models& models,
                                const std::function<Avoidance(const Engine&)>& avoidance_of) const {
  const auto is_up = [&](EngineId id) { return !engines_[id].outage(); };
  for (const ModelSettings* model : models) {
    for (const Avoidance tolerated : {Avoidance::none, Avoidance::for_another_engine}) {
      std::vector<EngineId> liked = engines_of(*model);
      std::erase_if(liked, [&](EngineId id) {
        const Avoidance avoidance = avoidance_of(engines_[id]);
        return avoidance != Avoidance::none && avoidance != tolerated;
      });
      if (std::ranges::any_of(liked, is_up)) return {model, liked, {}};
    }
  }
  for (const ModelSettings* model : models) {
    const std::vector<EngineId> all = engines_of(*model);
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
