#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>

#include "gateway/fleet/fleet.hpp"
#include "gateway/pipeline/arrival.hpp"

namespace tazuna {

// Gets each turn's row, with the settings that the turn ran under.
using RowListener = std::function<void(const LedgerRow&, const Settings&)>;

// Hands each turn's row to the log, the metrics, the traces and the store. Under a profile's
// `observe` it first runs those guards on the reply, which the client already has.
class TurnRecorder {
 public:
  // Past either, a reply gets no verdict of an observed judge.
  static constexpr std::size_t max_open_judgements = 100;
  static constexpr std::size_t max_bytes_being_judged = std::size_t{64} << 20;
  // A row waits for its verdict, and a busy engine could keep a batch turn waiting for hours.
  static constexpr Duration max_wait_for_verdict = std::chrono::minutes(10);

  TurnRecorder(Fleet& fleet, RowListener listener)
      : fleet_(fleet), listener_(std::move(listener)), changed_(fleet.loop()) {}

  void record(LedgerRow row, const Arrival& arrival, std::shared_ptr<const LiveTurn> live);
  // The rows that still wait lose their text, and get no verdict.
  void forget(std::string_view account);
  // Ends the judgements that are open, and waits until every row has been handed on.
  net::Task<> stop();

 private:
  struct Reply {
    LedgerRow row;
    SharedSettings settings;
    const OutputRules& rules;  // within those
    std::shared_ptr<const LiveTurn> live;
    std::shared_ptr<MemoryBudget::Share> memory;
    CancelToken cancel = {};  // of its judgement
  };

  net::Task<> observe(std::list<Reply>::iterator place);
  net::Task<> observe_judge(Reply& reply);

  Fleet& fleet_;
  RowListener listener_;
  std::list<Reply> open_replies_;
  std::size_t open_judgements_ = 0;
  std::size_t bytes_being_judged_ = 0;
  bool is_stopping_ = false;
  net::Signal changed_;
};

}  // namespace tazuna
