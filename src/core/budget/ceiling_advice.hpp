#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/ledger.hpp"
#include "formats/config/settings.hpp"

// What really cuts a user's thoughts, and what the operator could change.

namespace tazuna {

// Thoughts that ran under the same settings. Those that were cut are also of about one length.
struct ThoughtCount {
  std::string profile;
  std::string model;
  Tokens max = 0;           // thinking.max, as it then was
  Tokens context_size = 0;  // or 0, if the engine did not say
  std::optional<CeilingReason> cut_by = {};
  std::int64_t thoughts = 0;
  Tokens tokens = 0;  // of them all
  std::string last_id = {};
};

struct CeilingFinding {
  ThoughtCount cut;         // all those that one reason cut
  Tokens usual_tokens = 0;  // about the median of their lengths
  std::int64_t of_thoughts = 0;

  // It takes more than one thought, and more than a tenth of them.
  bool is_worth_a_change() const { return cut.thoughts > 1 && cut.thoughts * 10 > of_thoughts; }
  std::optional<Tokens> suggested_max() const;
};

// The most frequent first. It counts only thoughts under the user's present thinking.max, and with
// the context size that their model last had.
std::vector<CeilingFinding> find_ceilings(std::span<const ThoughtCount> counts,
                                          const Settings& settings, std::string_view user);
std::string to_json(const std::vector<CeilingFinding>& findings);

}  // namespace tazuna
