#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tazuna {

// Says which of many expressions are worth trying on a text, by the literals that each needs.
class Prefilter {
 public:
  explicit Prefilter(const std::vector<std::string>& sources);

  // By their place in `sources`. The text must be in lower case.
  std::vector<bool> may_match(std::string_view text) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tazuna
