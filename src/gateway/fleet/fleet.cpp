#include "gateway/fleet/fleet.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <set>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"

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
  const std::size_t configured = engines_.size();
  // The queue must know every engine before any of them reports a change.
  queue_.configure(settings->queue, engines_.size());
  for (const auto& [name, engine] : settings->engines) engines_[id_of(name)].reconfigure(engine);
  for (EngineId id = known; id < configured; ++id) engines_[id].start();
  for (const auto& [name, engine] : settings->engines) update_servers(id_of(name));
}

// The legs that run on a renamed engine still count against its slots.
void Fleet::assign_ids(const Settings& settings) {
  ByName<EngineId> assigned;
  std::set<EngineId> taken;
  for (const auto& [by_name, by_address] : {std::pair{true, true}, {false, true}, {true, false}}) {
    for (const auto& [name, wanted] : settings.engines) {
      const auto known = std::ranges::find_if(engines_, [&](const Engine& it) {
        return !taken.contains(it.id()) && it.settings().only_upstream.empty() &&
               (!by_name || it.settings().name == name) &&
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

// Each model of a router has its own slots and its own failures, so it gets an engine of its own.
void Fleet::update_servers(EngineId router) {
  if (!engines_[router].is_router()) return;
  const std::shared_ptr<const EngineSettings> own = engines_[router].keep_settings();
  const auto settings_for = [&](const std::string& upstream) {
    EngineSettings server = *own;
    server.only_upstream = upstream;
    return server;
  };
  ByName<EngineId>& servers = servers_[router];
  for (const SharedSettings& settings : settings_in_use()) {
    for (const auto& [name, model] : settings->models) {
      const auto is_router = [&](const std::string& engine) { return id_of(engine) == router; };
      if (servers.contains(model.upstream) || std::ranges::none_of(model.engines, is_router))
        continue;
      const EngineId id =
          add_engine(settings_for(model.upstream), is_shared_store(settings->store));
      servers[model.upstream] = ids_[own->name + '\t' + model.upstream] = id;
      queue_.configure(settings_->queue, engines_.size());
      engines_[id].start();
    }
  }
  for (const auto& [upstream, id] : servers) {
    engines_[id].reconfigure(settings_for(upstream));
    engines_[id].set_drained(engines_[router].is_drained());
  }
}

std::vector<EngineId> Fleet::with_servers(EngineId id) const {
  std::vector<EngineId> ids = {id};
  if (engines_[id].is_router() && servers_.contains(id)) {
    std::ranges::copy(std::views::values(servers_.at(id)), std::back_inserter(ids));
  }
  return ids;
}

std::vector<SharedSettings> Fleet::settings_in_use() const {
  std::vector<SharedSettings> all;
  for (const auto& it : in_use_) {
    if (SharedSettings settings = it.lock()) all.push_back(std::move(settings));
  }
  return all;
}

void Fleet::on_engine_change(EngineId id) {
  update_servers(id);
  changed_.notify();
  if (engines_[id].is_frozen()) {
    queue_.move_off(id, [this](EngineId other) { return !engines_[other].outage(); });
  }
  queue_.on_engine_change(id, engines_[id].slots(), engines_[id].trusted_slots() > 0);
}

bool Fleet::is_wanted(EngineId id) const {
  const auto has_it = [&](const auto& entry) {
    return std::ranges::count(with_servers(id_of(entry.first)), id) > 0;
  };
  return std::ranges::any_of(settings_in_use(), [&](const SharedSettings& settings) {
    return std::ranges::any_of(settings->engines, has_it);
  });
}

std::vector<EngineId> Fleet::engines_of(const ModelSettings& model) const {
  std::vector<EngineId> ids;
  for (const std::string& name : model.engines) {
    EngineId id = id_of(name);
    if (const auto servers = servers_.find(id); engines_[id].is_router() &&
                                                servers != servers_.end() &&
                                                servers->second.contains(model.upstream)) {
      id = servers->second.at(model.upstream);
    }
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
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

std::string Fleet::weights_of(const ModelSettings& model) const {
  constexpr std::size_t digest_bytes = 6;
  std::set<std::string> identities;
  for (const EngineId id : engines_of(model))
    identities.insert(engines_[id].identity_of(model.upstream));
  std::string all;
  for (const std::string& identity : identities) all += identity;
  return hex(sha256(all).substr(0, digest_bytes));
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
