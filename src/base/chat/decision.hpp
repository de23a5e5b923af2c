#pragma once

#include <string>
#include <vector>

namespace tazuna {

// One part of a plan, in words for the operator.
struct Decision {
  std::string about;
  std::string choice;
  std::string reason;
};

using Decisions = std::vector<Decision>;

}  // namespace tazuna
