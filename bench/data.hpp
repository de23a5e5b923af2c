// Reads the public data that the benchmarks are given.

#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/util/text.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

inline std::vector<std::string> lines_of(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  if (lines.empty()) throw std::runtime_error(path.string() + " is missing or empty");
  return lines;
}

inline std::vector<std::string> cells_of(const std::string& line) {
  std::istringstream stream(line);
  std::vector<std::string> cells;
  for (std::string cell; std::getline(stream, cell, ',');) cells.push_back(cell);
  return cells;
}

struct Thought {
  std::string user;
  Tokens prompt_tokens;
  Tokens tokens;
  Tokens answer_tokens;
};

inline std::vector<Thought> read_lengths(const std::filesystem::path& path) {
  const std::vector<std::string> lines = lines_of(path);
  const std::vector<std::string> header = cells_of(lines[0]);
  std::vector<Thought> thoughts;
  for (std::size_t row = 1; row < lines.size(); ++row) {
    ByName<std::string> cell;
    const std::vector<std::string> cells = cells_of(lines[row]);
    for (std::size_t i = 0; i < std::min(header.size(), cells.size()); ++i) {
      cell[header[i]] = cells[i];
    }
    const auto tokens = parse_integer(cell["think_tokens"]);
    if (!tokens || cell["user"].empty()) {
      throw std::runtime_error(
          fmt::format("{}:{}: needs user and think_tokens", path.string(), row + 1));
    }
    thoughts.push_back({cell["user"], parse_integer(cell["prompt_tokens"]).value_or(0), *tokens,
                        parse_integer(cell["answer_tokens"]).value_or(0)});
  }
  if (thoughts.empty()) throw std::runtime_error(path.string() + " has no rows");
  return thoughts;
}

// A benchmark's main(): runs `measure` on each path that it was given.
inline int for_each_path(int argc, char** argv, std::string_view usage,
                         const std::function<void(const std::filesystem::path&)>& measure) {
  try {
    if (argc < 2) throw std::runtime_error(std::string(usage));
    std::ranges::for_each(std::span(argv + 1, argv + argc), measure);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    return 2;
  }
}

}  // namespace tazuna
