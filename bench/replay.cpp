// Replays public data through the gateway's own learner and loop detector.
//
//   replay FOLDER   reads servegen_r1_sampled.csv and thoughts.jsonl there
//   replay FILE...  reads each .csv as thinking lengths, and any other file as thoughts

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <filesystem>
#include <map>
#include <stdexcept>

#include "core/budget/learner.hpp"
#include "core/budget/loop_detector.hpp"
#include "data.hpp"

namespace tazuna {
namespace {

constexpr double target_share = 0.9;
constexpr Tokens budget = 3000;
constexpr std::size_t sliding_window = 100;
constexpr int min_thoughts_to_rank_user = 100;

class Score {
 public:
  void add(const Thought& thought, Tokens grant) {
    const auto over = static_cast<double>(thought.tokens - grant);
    loss_ += over > 0 ? target_share * over : (target_share - 1) * over;
    for (Fits* fits : {&all_, &by_user_[thought.user]}) {
      ++fits->thoughts;
      fits->fitted += over <= 0 ? 1 : 0;
    }
  }

  double loss() const { return loss_ / all_.thoughts; }

  void print(std::string_view name) const {
    double worst = 100;
    double worst_ranked = 100;
    for (const auto& [user, fits] : by_user_) {
      worst = std::min(worst, fits.percent());
      if (fits.thoughts >= min_thoughts_to_rank_user) {
        worst_ranked = std::min(worst_ranked, fits.percent());
      }
    }
    fmt::print("  {:<20}{:>9.1f}%{:>11.1f}%{:>23.1f}%{:>14.1f}\n", name, all_.percent(), worst,
               worst_ranked, loss());
  }

 private:
  struct Fits {
    int thoughts = 0;
    int fitted = 0;
    double percent() const { return 100.0 * fitted / thoughts; }
  };

  Fits all_;
  ByName<Fits> by_user_;
  double loss_ = 0;
};

Tokens sliding_grant(const std::deque<Tokens>& recent) {
  if (recent.empty()) return budget;
  std::vector<Tokens> sorted(recent.begin(), recent.end());
  std::ranges::sort(sorted);
  return sorted[static_cast<std::size_t>(
                    std::ceil(target_share * static_cast<double>(sorted.size()))) -
                1];
}

void replay_lengths(const std::filesystem::path& path) {
  const ThinkingSettings wide_open{.budget = budget, .max = max_token_count, .min = 1};
  const std::vector<Thought> thoughts = read_lengths(path);
  Learner learner;
  ByName<std::deque<Tokens>> recent;
  Score learned;
  Score sliding;
  Score fixed;
  for (const Thought& thought : thoughts) {
    const HistogramKey subject{"model", thought.user,
                               shape_of(thought.prompt_tokens, false, false)};
    const Tokens grant = learner.first_grant(subject, wide_open).tokens;
    learner.observe(subject, grant, thought.tokens, true);
    learned.add(thought, grant);
    fixed.add(thought, budget);

    std::deque<Tokens>& window = recent[thought.user];
    sliding.add(thought, sliding_grant(window));
    window.push_back(thought.tokens);
    if (window.size() > sliding_window) window.pop_front();
  }
  fmt::print("{}: {} thoughts of {} users\n", path.filename().string(), thoughts.size(),
             recent.size());
  fmt::print("  {:<20}{:>10}{:>12}{:>24}{:>14}\n", "first grant", "fit", "worst user",
             "worst with 100 or more", "pinball loss");
  fixed.print(fmt::format("fixed {}", budget));
  sliding.print("sliding 90th pct.");
  learned.print("learned");
  fmt::print("  learned loss / sliding loss: {:.3f}\n", learned.loss() / sliding.loss());
}

void replay_loops(const std::filesystem::path& path) {
  std::map<std::string, std::pair<int, int>> alarms_and_texts;
  for (std::string& line : lines_of(path)) {
    const auto row = Json::parse(std::move(line));
    if (!row) {
      throw std::runtime_error(
          fmt::format("{}: a line is not JSON: {}", path.string(), row.error()));
    }
    auto& [alarms, texts] = alarms_and_texts[std::string((*row)["label"].text())];
    alarms += LoopDetector().feed((*row)["text"].text()) ? 1 : 0;
    ++texts;
  }
  fmt::print("{}: alarms by label\n", path.filename().string());
  for (const auto& [label, counts] : alarms_and_texts) {
    fmt::print("  {:<22}{:>4} of {}\n", label, counts.first, counts.second);
  }
}

void replay(const std::filesystem::path& path) {
  if (is_directory(path)) {
    replay_lengths(path / "servegen_r1_sampled.csv");
    replay_loops(path / "thoughts.jsonl");
  } else if (path.extension() == ".csv") {
    replay_lengths(path);
  } else {
    replay_loops(path);
  }
}

}  // namespace
}  // namespace tazuna

int main(int argc, char** argv) {
  return tazuna::for_each_path(argc, argv, "give the data's folder, or its .csv and .jsonl files",
                               tazuna::replay);
}
