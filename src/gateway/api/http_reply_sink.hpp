#pragma once

#include <functional>

#include "formats/dialect/dialect.hpp"
#include "gateway/fleet/live_turn.hpp"
#include "io/net/exchange.hpp"

namespace tazuna {

// What is done once the turn is over, before its client is told so.
struct Closing {
  std::function<net::Task<>()> run;
  bool may_wait;  // then text goes out first
};

// The client's side of a turn. Returns whether the client got all of its reply.
net::Task<bool> send_reply(net::Loop& loop, LiveTurn& live, const Dialect& dialect, ReplyHead head,
                           net::Exchange& exchange, const Closing& closing);

}  // namespace tazuna
