#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/guards.hpp"
#include "base/wire/fold.hpp"
#include "core/guard/lead_in.hpp"

namespace tazuna {

inline constexpr std::string_view redaction_mark = "[redacted]";

// Makes a text that is still being written fit for the client: redacted, cut at a blocked match,
// and with control tokens restored. It holds back only what might still match, and its result is
// the same however the text was split.
class StreamRedactor {
 public:
  explicit StreamRedactor(FilterRules rules, std::string lead_in = {});

  // `raw` is all of the text so far. `whole` says that it has ended.
  void feed(std::string_view raw, bool whole);
  // For a text that ends before the model did. What may be the start of a match is redacted.
  // `withheld` is what the model wrote next, if that is known.
  void cut(std::string_view raw, std::string_view withheld = {});
  void clear() { *this = StreamRedactor(std::move(rules_), lead_in_.text()); }

  const std::string& text() const { return text_; }
  bool blocked() const { return blocked_; }
  int redactions() const { return redactions_; }

 private:
  struct Hit {
    std::size_t start;  // in the folded text
    bool redacts;
    std::size_t end;

    auto operator<=>(const Hit&) const = default;
  };

  void find_hits(bool whole);
  void pass_settled(std::string_view raw);
  void pass(std::string_view raw, std::size_t end);

  FilterRules rules_;
  std::vector<std::size_t> searched_;  // for each rule: no new match can start before this
  LeadIn lead_in_;
  Folding folding_;
  std::set<Hit> hits_;  // that wait until every rule has searched past their start
  std::size_t next_search_at_ = 0;
  std::size_t passed_;
  std::string text_;
  bool blocked_ = false;
  int redactions_ = 0;
};

// Whether any rule matches the JSON text, or any string in it once that is unescaped.
bool matches_json(const FilterRules& rules, const Json& json);

}  // namespace tazuna
