#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "base/chat/error.hpp"
#include "core/schedule/scheduler.hpp"
#include "formats/config/settings.hpp"
#include "gateway/fleet/engine.hpp"
#include "io/net/loop.hpp"

namespace tazuna {

// All engines, and which of them a turn can count on.
class Fleet {
 public:
  // Best first: a later one serves only while the earlier are down.
  using Models = std::vector<const ModelSettings*>;

  struct Destination {
    const ModelSettings* model;
    std::vector<EngineId> engines;
    std::optional<Error> outage;  // if none is up
  };

  // It runs after each check of an engine, and whenever its slots change.
  using OnChange = std::function<void(EngineId, const Engine&)>;

  Fleet(net::Loop& loop, OnChange on_change) : loop_(loop), on_change_(std::move(on_change)) {}
  // An engine keeps its id for good. One that is gone from these settings serves the turns that
  // hold earlier ones, and is then left alone.
  void configure(const SharedSettings& settings);

  const SharedSettings& settings() const { return settings_; }
  std::size_t size() const { return engines_.size(); }
  Engine& operator[](EngineId id) { return engines_[id]; }
  EngineId id_of(const std::string& name) const { return ids_.at(name); }

  // A shunned engine is used only if no other of the model's is up.
  Destination route(const Models& models,
                    const std::function<bool(const Engine&)>& is_avoided) const;
  // How long an outage of all their engines is worth waiting for.
  Duration max_wait_for_recovery(const Models& models, Duration max_outage) const;

  // The smallest that is known among its engines.
  std::optional<Tokens> context_of(const ModelSettings& model) const;
  // Why none of their engines would take a leg, if none would.
  std::optional<Error> outage(const Settings& settings) const;

  void stop();

  // By any settings that a turn may hold.
  bool is_wanted(const std::string& name) const;

 private:
  std::vector<EngineId> engines_of(const ModelSettings& model) const;

  net::Loop& loop_;
  OnChange on_change_;
  SharedSettings settings_;
  std::vector<std::weak_ptr<const Settings>> in_use_;
  std::deque<Engine> engines_;
  ByName<EngineId> ids_;
};

}  // namespace tazuna
