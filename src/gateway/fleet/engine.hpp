#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "base/chat/error.hpp"
#include "core/schedule/breaker.hpp"
#include "core/schedule/scheduler.hpp"
#include "formats/config/settings.hpp"
#include "formats/engine/adapter.hpp"
#include "formats/engine/survey.hpp"
#include "formats/reasoning/leftover.hpp"
#include "io/net/client.hpp"

namespace tazuna {

enum class EngineHealth : std::uint8_t { up, unreachable, failing, refused_key, unchecked };
inline constexpr EnumNames<EngineHealth, 5> engine_health_names = {
    {"up", "unreachable", "failing", "refused_key", "unchecked"}};

// One engine as the gateway knows it now. It checks on itself from start() to stop().
class Engine {
 public:
  // What it needs of the fleet that owns it.
  struct Hooks {
    std::function<void()> on_change;  // after each check, and whenever its slots change
    std::function<bool()> is_wanted;  // by any settings that a turn may hold
    std::function<std::unique_ptr<net::Pool>(const EngineSettings&)> connect;
  };

  Engine(net::Loop& loop, EngineId id, const EngineSettings& settings, Hooks hooks, bool is_shared);
  void start() { net::spawn(loop_, watch()); }
  // Legs that run go on, even at an address that it no longer has.
  void reconfigure(const EngineSettings& settings);

  EngineId id() const { return id_; }
  const EngineSettings& settings() const { return *settings_; }
  // For whoever needs them across a wait, since a reload replaces them.
  std::shared_ptr<const EngineSettings> keep_settings() const { return settings_; }
  // It grows whenever the engine may have become another. What a leg finds out holds only if it has
  // not grown meanwhile.
  std::uint64_t generation() const { return generation_; }
  net::Pool& pool() { return *pool_; }
  // What it is, or why it is down.
  const Result<EngineFacts>& facts() const { return facts_; }
  // After any trouble a probe is stale, since the engine may have been replaced.
  struct Probed {
    ProbedCapabilities probed;
    bool stale = false;
  };
  // By upstream model, and what the configuration says of its format.
  using Probes = std::map<std::pair<std::string, ReasoningSettings>, Probed>;
  Probes& probed() { return probed_; }
  CloseHistory& closes_of(const std::string& upstream) { return closes_[upstream]; }
  std::optional<Tokens> context_of(std::string_view upstream) const;
  // As in EngineFacts, when it was last up. Empty, if it gives none.
  std::string identity_of(std::string_view upstream) const;

  bool was_checked() const { return was_checked_; }
  bool was_ever_up() const { return facts_when_last_up_.has_value(); }
  bool is_router() const { return facts_when_last_up_ && facts_when_last_up_->is_router; }
  // Why turns should not count on it. Before its first check there is no reason.
  std::optional<Error> outage() const;
  // Why the engine is failing. Unlike outage(), it ignores draining.
  std::optional<Error> trouble() const;
  EngineHealth health() const;
  // It answers no check, and its legs get nothing.
  bool is_frozen() const { return is_frozen_; }
  // It has legs, and none has got anything lately. It may be stuck, or reading a long prompt.
  bool is_silent() const;

  int capacity() const { return facts_ && !drained_ ? facts_->slots : 0; }
  // Fewer than its capacity, while it recovers from a failure.
  int trusted_slots() const { return breaker_.slots(capacity()); }
  // How many legs this gateway may run on it now.
  int slots() const { return std::min(trusted_slots(), lease_.value_or(capacity())); }

  // Where gateways share it: the slots that are this one's.
  std::optional<int> lease() const { return lease_; }
  void set_lease(int slots, int held_by_others);
  int held_by_others() const { return held_by_others_; }

  bool is_drained() const { return drained_; }
  void set_drained(bool drained);

  Breaker& breaker() { return breaker_; }
  Breaker::Pass begin_leg();
  void on_leg_output() { heard_at_ = loop_.clock().now(); }
  // Since any leg got output, or the first of them began.
  Duration silence() const { return loop_.clock().now() - heard_at_; }
  void on_leg_progress(Breaker::Pass& pass);
  void on_leg_failure();
  void stop();

 private:
  net::Task<> watch();
  net::Task<> check();
  void report(const Result<EngineFacts>& found) const;
  void begin_generation();
  void mark_probes_stale();
  Duration pause() const;

  net::Loop& loop_;
  EngineId id_;
  std::shared_ptr<const EngineSettings> settings_;
  Hooks hooks_;
  std::unique_ptr<net::Pool> pool_;
  std::unique_ptr<net::Client> client_;  // while it is being checked
  net::Signal wake_;
  std::optional<net::Alarm> alarm_;
  Result<EngineFacts> facts_;
  std::optional<EngineFacts> facts_when_last_up_;
  std::uint64_t generation_ = 0;
  Duration heard_at_ = {};
  Probes probed_;
  ByName<CloseHistory> closes_;
  std::optional<int> lease_;
  int held_by_others_ = 0;
  Breaker breaker_;
  bool was_checked_ = false;
  bool is_frozen_ = false;
  bool answered_check_ = false;
  bool was_reconfigured_ = false;  // since its check began
  bool drained_ = false;
  bool stopped_ = false;
};

}  // namespace tazuna
