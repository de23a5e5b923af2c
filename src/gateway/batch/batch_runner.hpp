#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gateway/batch/holder_watch.hpp"
#include "gateway/batch/line_limits.hpp"

namespace tazuna {

// Runs the store's open batches, in rounds: each saves what its lines have done, sees what has
// changed in the store, and claims as many new lines as there is room for.
class BatchRunner {
 public:
  // Nothing, for a hash that this gateway does not know.
  using FindKey = std::function<const Key*(const KeyHash&)>;

  BatchRunner(const Services& services, MemoryBudget& memory, Store& store, FindKey find_key);

  void start();
  // A batch was made or ended here, so the next round is due at once.
  void wake();
  // Saves its lines and lets go of them, for another gateway or the next start.
  net::Task<> stop();

  // Empty, unless a limit or a failure keeps this batch's lines from starting.
  std::string why_waits(const std::string& batch) const { return limits_.why_waits(batch); }

 private:
  // A batch that is to end before its lines have.
  struct EarlyEnd {
    std::string batch;
    BatchStatus status;
    Error reason;
  };

  net::Task<> run_rounds();
  net::Task<Result<OpenWork>> save_and_look();
  void drop_lost_lines(const OpenWork& work);
  void note_early_ends(const OpenWork& work);
  net::Task<> claim(const OpenWork& work);
  net::Task<> run_line(LineTurn& line);
  const Key* active_key(const OpenBatch& batch) const;

  const Services& services_;
  MemoryBudget& memory_;
  Store& store_;
  FindKey find_key_;
  Holder holder_;
  HeldLines lines_;  // until the store has their end
  HolderWatch watch_;
  LineLimits limits_;
  ByName<Duration> keyless_since_;  // by batch

  // For the next round to write.
  std::vector<LineNews> lines_to_let_go_;
  std::vector<Holder> dead_holders_;
  std::vector<EarlyEnd> early_ends_;

  net::Signal changed_;
  bool is_due_ = true;
  bool is_stopping_ = false;
  bool is_running_ = false;
};

}  // namespace tazuna
