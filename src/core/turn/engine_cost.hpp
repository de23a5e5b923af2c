#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/chat/leg.hpp"

namespace tazuna {

// What engines read and generated for one turn, by their own counts, over all of its legs.
class EngineCost {
 public:
  void begin_leg();
  // The running leg's calls so far.
  void update(std::span<const CallUsage> calls) { running_.assign(calls.begin(), calls.end()); }
  Tokens generated_in_leg() const;

  struct Totals {
    Tokens generated = 0;
    std::optional<Tokens> cached = {};  // of the first prompt
    std::optional<Tokens> reread = {};  // of the later prompts, what was not cached
    bool has_first_prompt = false;
    bool has_counts = false;

    void add(const CallUsage& call);
  };
  Totals totals() const;

 private:
  Totals earlier_;
  std::vector<CallUsage> running_;
};

}  // namespace tazuna
