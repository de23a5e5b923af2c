#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/chat/error.hpp"
#include "core/schedule/scheduler.hpp"
#include "formats/config/settings.hpp"
#include "gateway/fleet/engine.hpp"
#include "gateway/fleet/queue.hpp"
#include "io/net/loop.hpp"

namespace tazuna {

// How much a turn would rather not use an engine.
enum class Avoidance : std::uint8_t { none, for_another_engine, for_another_model };

// All engines, which of them a turn can count on, and the queue for their slots.
class Fleet {
 public:
  // Best first: a later one serves only while the earlier are down.
  using Models = std::vector<const ModelSettings*>;

  struct Destination {
    const ModelSettings* model;
    std::vector<EngineId> engines;
    std::optional<Error> outage;  // if none is up
  };

  using Connect = std::unique_ptr<net::Pool>(net::Loop&, const EngineUrl&, const std::string& key);

  explicit Fleet(net::Loop& loop, std::function<Connect> connect = net::http_pool)
      : loop_(loop), connect_(std::move(connect)), queue_(loop), changed_(loop) {}
  // An engine is known by its address, else by its name, and keeps its id for good. One that is
  // gone from these settings serves the turns that hold earlier ones, and is then left alone.
  void configure(const SharedSettings& settings);

  net::Loop& loop() const { return loop_; }
  Queue& queue() { return queue_; }
  // Notified after each check of an engine, whenever its slots change, and at stop().
  net::Signal& changed() { return changed_; }
  const SharedSettings& settings() const { return settings_; }
  std::size_t size() const { return engines_.size(); }
  Engine& operator[](EngineId id) { return engines_[id]; }
  const Engine& operator[](EngineId id) const { return engines_[id]; }
  EngineId id_of(const std::string& name) const { return ids_.at(name); }

  // With the names that an engine had before a reload.
  const ByName<EngineId>& ids() const { return ids_; }
  // In place of a router, these have its server for the model.
  std::vector<EngineId> engines_of(const ModelSettings& model) const;
  // The engine itself and, if it is a router, its servers.
  std::vector<EngineId> with_servers(EngineId id) const;

  // An avoided engine is used only if nothing that the turn prefers is up.
  Destination route(const Models& models,
                    const std::function<Avoidance(const Engine&)>& avoidance_of) const;
  // How long an outage of all their engines is worth waiting for.
  Duration max_wait_for_recovery(const Models& models, Duration max_outage) const;

  // The smallest that is known among its engines.
  std::optional<Tokens> context_of(const ModelSettings& model) const;
  // A short digest of what its engines say that they serve under its name, such as a file.
  std::string weights_of(const ModelSettings& model) const;
  // Why no engine of these settings would take a leg, if none would.
  std::optional<Error> outage(const Settings& settings) const;

  void stop();

  // Whether any settings that are still in use name this engine.
  bool is_wanted(EngineId id) const;

 private:
  void assign_ids(const Settings& settings);
  EngineId add_engine(const EngineSettings& engine, bool is_shared);
  void on_engine_change(EngineId id);
  void update_servers(EngineId router);
  std::vector<SharedSettings> settings_in_use() const;

  net::Loop& loop_;
  std::function<Connect> connect_;
  Queue queue_;
  net::Signal changed_;
  SharedSettings settings_;
  std::vector<std::weak_ptr<const Settings>> in_use_;
  std::deque<Engine> engines_;
  ByName<EngineId> ids_;
  std::map<EngineId, ByName<EngineId>> servers_;  // of each router, by upstream model
};

}  // namespace tazuna
