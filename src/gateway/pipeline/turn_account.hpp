#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "gateway/pipeline/arrival.hpp"
#include "gateway/pipeline/services.hpp"

namespace tazuna {

// What an admitted turn owes: tokens, its place in the rate, and memory. Either of the turn's two
// sides may end first, so both hold this.
class TurnAccount {
 public:
  TurnAccount(const Services& services, const Arrival& arrival, std::int64_t admitted_unix_ms);

  // For a turn that did no work.
  void refund() const;
  // Once the turn is over. Only the first call counts.
  void settle(const LiveTurn& live);
  // Refuses the turns that have yet to begin, of a user or team that is out of tokens or memory.
  void end_backlog_past_limits() const;

 private:
  const Services& services_;
  std::string user_;
  std::string turn_id_;
  Limits limits_;
  std::int64_t admitted_unix_ms_;
  std::weak_ptr<MemoryBudget::Share> memory_;
  bool is_job_;
  bool is_settled_ = false;
};

}  // namespace tazuna
