#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tazuna {

template <typename T>
using ByName = std::map<std::string, T, std::less<>>;

template <typename T>
std::vector<std::string> names_in(const ByName<T>& things) {
  std::vector<std::string> names;
  names.reserve(things.size());
  for (const auto& [name, thing] : things) names.push_back(name);
  return names;
}

}  // namespace tazuna
