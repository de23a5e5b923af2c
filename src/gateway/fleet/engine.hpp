#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/chat/error.hpp"
#include "core/schedule/breaker.hpp"
#include "formats/config/settings.hpp"
#include "formats/engine/adapter.hpp"
#include "formats/engine/survey.hpp"
#include "formats/reasoning/leftover.hpp"
#include "io/net/client.hpp"

namespace tazuna {

// One engine as the gateway knows it now. It checks on itself from start() to stop().
class Engine {
 public:
  // What it needs of the fleet that owns it.
  struct Hooks {
    std::function<void()> on_change;  // after each check, and whenever its slots change
    std::function<bool()> is_wanted;  // by any settings that a turn may hold
    std::function<std::unique_ptr<net::Pool>(const EngineSettings&)> connect;
  };

  Engine(net::Loop& loop, EngineSettings settings, Hooks hooks, bool is_shared);
  void start() { net::spawn(loop_, watch()); }
  // Legs that run go on, even at an address that it no longer has.
  void reconfigure(const EngineSettings& settings);

  const EngineSettings& settings() const { return settings_; }
  net::Pool& pool() { return *pool_; }
  // What it is, or why it is down.
  const Result<EngineFacts>& facts() const { return facts_; }
  // By upstream model. After any trouble they are stale, since the engine may have been replaced.
  struct Probed {
    ProbedCapabilities probed;
    bool stale = false;
  };
  ByName<Probed>& probed() { return probed_; }
  CloseHistory& closes_of(const std::string& upstream) { return closes_[upstream]; }
  std::optional<Tokens> context_of(std::string_view upstream) const;

  bool was_checked() const { return was_checked_; }
  bool was_ever_up() const { return was_ever_up_; }
  // Why turns should not count on it. Before its first check there is no reason.
  std::optional<Error> outage() const;
  // Why the engine is failing. Unlike outage(), it ignores draining.
  std::optional<Error> trouble() const;
  int capacity() const { return facts_ && !drained_ ? facts_->slots : 0; }
  int slots() const;

  // Where gateways share it: the slots that are this one's.
  std::optional<int> lease() const { return lease_; }
  void set_lease(int slots);

  bool is_drained() const { return drained_; }
  void set_drained(bool drained);

  Breaker& breaker() { return breaker_; }
  void on_leg_progress(Breaker::Pass& pass);
  void on_leg_failure();
  void stop();

 private:
  net::Task<> watch();
  net::Task<> check();
  void report(const Result<EngineFacts>& found) const;
  void mark_probes_stale();
  Duration pause() const;

  net::Loop& loop_;
  EngineSettings settings_;
  Hooks hooks_;
  std::unique_ptr<net::Pool> pool_;
  std::unique_ptr<net::Client> client_;  // while it is being checked
  net::Signal wake_;
  std::optional<net::Alarm> alarm_;
  Result<EngineFacts> facts_;
  ByName<Probed> probed_;
  ByName<CloseHistory> closes_;
  std::optional<int> lease_;
  Breaker breaker_;
  bool was_checked_ = false;
  bool was_ever_up_ = false;
  bool was_reconfigured_ = false;  // since its check began
  bool drained_ = false;
  bool stopped_ = false;
};

}  // namespace tazuna
