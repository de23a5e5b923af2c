#pragma once

#include <string>
#include <string_view>

#include "gateway/fleet/fleet.hpp"
#include "gateway/fleet/live_turn.hpp"

namespace tazuna {

// A question of the gateway's own to a model. It has none of a profile's guards, and ends with its
// owner's cancel token.
class InternalTurn {
 public:
  InternalTurn(Fleet& fleet, const TurnOwner& owner, TurnKind kind, Priority priority,
               const Request& request);

  // The answer. The time in the queue does not count against `timeout`.
  net::Task<Result<std::string>> run(const Settings& settings, Duration timeout);
  bool was_late() const { return was_late_; }

  // For the owner's ledger row.
  InternalRecord new_record(std::string purpose) const;
  void complete(InternalRecord& record, std::string_view outcome) const;

 private:
  Fleet& fleet_;
  LiveTurn live_;
  net::Stopwatch watch_;
  bool was_late_ = false;
};

}  // namespace tazuna
