#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tazuna {

// The end of a message about a wrong name: the nearest valid one if any is near, then all of them.
std::string suggest(std::string_view wrong, const std::vector<std::string>& valid);

}  // namespace tazuna
