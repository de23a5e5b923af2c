#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/chat/prompt.hpp"
#include "core/policy/keyring.hpp"
#include "core/schedule/scheduler.hpp"
#include "core/turn/text_turn.hpp"
#include "gateway/fleet/cancel_token.hpp"
#include "gateway/fleet/engine.hpp"
#include "io/net/client.hpp"

namespace tazuna {

enum class TurnKind : std::uint8_t {
  client,
  internal,          // the gateway's own question, outside its user's limits
  internal_no_wait,  // an internal turn that fails if no slot is free at once
};

// Whose turn it is. An internal turn has the owner of the turn that it works for.
struct TurnOwner {
  std::string id = {};  // of the client's request
  std::string account = {};
  KeyHash key = {};
  Limits limits = {};
  std::string cache_salt = {};
  std::string trace_headers = {};
  Duration arrived = {};
  CancelToken cancel = {};
  std::string path = {};
};

// What a turn's two sides share. Its legs write the transcript, its reply reads it, and neither
// waits for the other.
class LiveTurn {
 public:
  LiveTurn(net::Loop& loop, TurnOwner its_owner, TurnKind its_kind, Prompt its_prompt, Plan plan);

  bool is_waiting() const { return running_on == nullptr && turn->next() == NextAction::run_leg; }
  // Nothing, for embeddings and rerank.
  TextTurn* text() const { return dynamic_cast<TextTurn*>(turn.get()); }

  Duration age() const { return clock_.now() - owner.arrived; }
  void wait_for(std::optional<WaitCause> cause) { waits.set_cause(cause, age()); }
  Duration waited() const { return waits.total(age()); }

  // For the queue and for deadlines. Each also hangs up on the engine, and wakes both sides.
  void preempt();
  void fail(Error error);

  const TurnOwner owner;
  const TurnKind kind;
  Prompt prompt;
  const std::unique_ptr<Turn> turn;
  net::Signal legs_wake;
  net::Signal reply_wake;
  std::unique_ptr<net::Client> client;  // while a leg runs
  std::vector<InternalRecord> judgements;
  std::vector<EngineId> usable_engines;  // of all its models, when it last waited
  const Engine* running_on = nullptr;
  const Engine* failed_on = nullptr;
  int times_turned_away = 0;          // by an overloaded engine, since it last got further
  const Engine* cached_on = nullptr;  // the likeliest to have this prompt in its cache
  WaitLog waits;                      // before and between its legs
  Duration heard_at = {};             // its age at its leg's start or latest token
  std::optional<Duration> over_at;    // its age when the engine's side ended
  net::Stopwatch outage;              // with no engine up, since it last got further

 private:
  void on_cancel();
  void interrupt();

  const net::Clock& clock_;
  CancelToken::Callback cancel_callback_;  // It may run at once, so it comes last.
};

}  // namespace tazuna
