#pragma once

#include <functional>
#include <optional>

#include "base/chat/request.hpp"
#include "core/turn/turn.hpp"
#include "gateway/fleet/engine.hpp"
#include "io/net/client.hpp"
#include "io/net/clock.hpp"

namespace tazuna {

enum class TurnKind : std::uint8_t {
  client,
  internal,          // the gateway's own question, outside its user's limits
  internal_no_wait,  // an internal turn that fails if no slot is free at once
};

// What a turn's two sides share. Its legs write the transcript, its reply reads it, and neither
// waits for the other.
struct LiveTurn {
  // Whose turn it is.
  struct Owner {
    std::string id = {};  // of the client's request
    std::string user = {};
    std::optional<int> max_concurrent = {};
    std::string cache_salt = {};
    std::string trace_headers = {};
    Duration arrived = steady_now();
    TurnKind kind = TurnKind::client;
  };

  LiveTurn(net::Loop& loop, Owner its_owner, Request asked, Plan plan)
      : owner(std::move(its_owner)),
        request(std::move(asked)),
        turn(std::move(plan), request,
             [arrived = owner.arrived] { return steady_now() - arrived; }),
        legs_wake(loop),
        reply_wake(loop) {}

  bool is_waiting() const {
    return running_on == nullptr && turn.state() == Turn::State::needs_leg;
  }

  // The three ways to stop a turn from outside its legs.
  void preempt() {
    turn.preempt();
    interrupt();
  }
  void fail(Error error) {
    turn.fail(std::move(error));
    interrupt();
  }
  void cancel() {
    turn.cancel();
    interrupt();
  }

  void interrupt() {
    if (client) client->hang_up();
    if (on_interrupt) on_interrupt();
    legs_wake.notify();
    reply_wake.notify();
  }

  Owner owner;
  Request request;
  Turn turn;
  net::Signal legs_wake;
  net::Signal reply_wake;
  std::optional<net::Client> client;   // while a leg runs
  std::function<void()> on_interrupt;  // while an internal turn runs for it
  std::vector<InternalRecord> internal;
  const Engine* running_on = nullptr;
  const Engine* failed_on = nullptr;
  const Engine* cached_on = nullptr;  // of its last leg, or else of its conversation's
  Stopwatch waiting;                  // for a slot
  Stopwatch outage;                   // with no engine up, since it last got further
};

}  // namespace tazuna
