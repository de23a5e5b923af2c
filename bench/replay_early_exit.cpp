// Runs the gateway's early exit over recorded thoughts. docs/measurements.md has the input format.
//
//   replay_early_exit FILE [--json]

#include <fmt/core.h>

#include <numeric>
#include <random>

#include "base/wire/json_writer.hpp"
#include "core/budget/calibration.hpp"
#include "core/budget/early_exit.hpp"
#include "data.hpp"
#include "formats/reasoning/final_answer.hpp"

namespace tazuna {
namespace {

constexpr int runs = 30;
constexpr int turns_per_model = 3000;
constexpr Tokens usual_trial_tokens = 7;
// The recordings say which answers equal the final one, and not what that was.
constexpr std::string_view final_box = "{the final answer}";

struct RecordedTrial {
  Tokens at;
  Trial trial;
  bool is_correct;
};

struct Recording {
  Tokens thought_tokens;
  bool is_correct;
  std::vector<RecordedTrial> trials;
};

RecordedTrial read_trial(const Json& probe) {
  const Json answer = probe["answer"];
  const std::string box =
      fmt::format("{{{}}}", answer.is(Json::Kind::number) ? answer.raw() : answer.text());
  Trial trial{std::string(box_at_start(box).value_or("")), probe["p"].number().value_or(0),
              probe["closed"].boolean() != false, probe["tokens"].integer().value_or(0)};
  if (!trial.box.empty() && probe["same"].boolean() == true) trial.box = final_box;
  return {probe["at"].integer().value_or(0), std::move(trial), probe["correct"].boolean() == true};
}

// Only finished thoughts have an answer to compare with.
ByName<std::vector<Recording>> read_by_model(const std::filesystem::path& path) {
  ByName<std::vector<Recording>> by_model;
  int number = 0;
  for (std::string& line : lines_of(path)) {
    ++number;
    const Json row = Json::parse_or_absent(std::move(line));
    if (!row["think_tokens"].number() || !row["probes"].is(Json::Kind::array)) {
      throw std::runtime_error(fmt::format(
          "{}: row {} must be a JSON object with think_tokens and probes", path.string(), number));
    }
    if (row["finished"].boolean() == false) continue;
    Recording it{
        static_cast<Tokens>(*row["think_tokens"].number()), row["correct"].boolean() == true, {}};
    for (const Json& probe : row["probes"].children()) it.trials.push_back(read_trial(probe));
    std::ranges::sort(it.trials, {}, &RecordedTrial::at);
    by_model[std::string(row["model"].text())].push_back(std::move(it));
  }
  if (by_model.empty()) throw std::runtime_error(path.string() + " has no finished thought");
  return by_model;
}

struct Score {
  double turns = 0;
  double thought_tokens = 0;
  double net_tokens = 0;
  double gained_answers = 0;

  double saved() const { return net_tokens / std::max(thought_tokens, 1.0); }
  double points() const { return 100 * gained_answers / turns; }
  std::string json() const {
    return fmt::format(R"({{"saved": {:.4f}, "points": {:.2f}}})", saved(), points());
  }
};

// A trial that is due takes the next one that was recorded.
EarlyExitOutcome play(const Recording& thought, const EarlyExitPlan& plan, double weight,
                      Score& score) {
  EarlyExit early_exit(plan);
  Tokens saved = 0;
  for (const auto& [at, trial, is_correct] : thought.trials) {
    const std::optional<Tokens> due = early_exit.next_trial_at();
    if (!due || at < *due || !early_exit.on_trial(at, trial)) continue;
    saved = thought.thought_tokens - at;
    score.gained_answers += weight * ((is_correct ? 1 : 0) - (thought.is_correct ? 1 : 0));
  }
  if (early_exit.wants_last_trial()) {
    early_exit.on_last_trial({std::string(final_box), 1, true, usual_trial_tokens});
  }
  const EarlyExitOutcome outcome = early_exit.outcome(thought.thought_tokens, true, 0);
  score.net_tokens += weight * static_cast<double>(saved - outcome.trial_tokens);
  return outcome;
}

void count(const Recording& thought, double weight, Score& score) {
  score.turns += weight;
  score.thought_tokens += weight * static_cast<double>(thought.thought_tokens);
}

void replay_fixed(const std::vector<Recording>& thoughts, Score& score) {
  for (const Recording& thought : thoughts) {
    count(thought, 1, score);
    play(thought, {.cuts = true}, 1, score);
  }
}

// Each run is a new gateway. It calibrates each model apart, so each gets as many turns, and is
// then weighted by its share of the file.
void replay_calibrated(const std::vector<Recording>& thoughts, Score& score) {
  const double weight = static_cast<double>(thoughts.size()) / (runs * turns_per_model);
  for (std::uint32_t seed = 0; seed < runs; ++seed) {
    std::mt19937 random(seed);
    Calibration calibration;
    for (int turn = 0; turn < turns_per_model; ++turn) {
      const Recording& thought = thoughts[random() % thoughts.size()];
      count(thought, weight, score);
      const double draw = std::uniform_real_distribution<>()(random);
      const auto plan = calibration.choose({}, EarlyExitMode::on, draw).plan;
      if (!plan) continue;
      const EarlyExitOutcome outcome = play(thought, *plan, weight, score);
      if (outcome.trials > 0) calibration.add({{}, outcome});
    }
  }
}

void print_row(std::string_view name, const Score& fixed, const Score& calibrated) {
  fmt::print("{:<32}{:>9.0f}{:>8.1f}%{:>8.2f}{:>13.1f}%{:>8.2f}\n", name, fixed.turns,
             100 * fixed.saved(), fixed.points(), 100 * calibrated.saved(), calibrated.points());
}

void replay(const std::filesystem::path& path, bool as_json) {
  const auto by_model = read_by_model(path);
  Score fixed;
  Score calibrated;
  for (const auto& [model, thoughts] : by_model) {
    replay_fixed(thoughts, fixed);
    replay_calibrated(thoughts, calibrated);
  }
  if (as_json) {
    fmt::print(R"({{"fixed": {}, "calibrated": {}}})"
               "\n",
               fixed.json(), calibrated.json());
    return;
  }
  fmt::print("{:<32}{:>9}{:>9}{:>8}{:>14}{:>8}\n", "model", "thoughts", "fixed", "points",
             "calibrated", "points");
  for (const auto& [model, thoughts] : by_model) {
    Score own_fixed;
    Score own_calibrated;
    replay_fixed(thoughts, own_fixed);
    replay_calibrated(thoughts, own_calibrated);
    print_row(model, own_fixed, own_calibrated);
  }
  print_row("all", fixed, calibrated);
}

}  // namespace
}  // namespace tazuna

int main(int argc, char** argv) {
  std::vector<char*> arguments(argv, argv + argc);
  const bool as_json = std::erase(arguments, std::string_view("--json")) > 0;
  return tazuna::for_each_path(
      static_cast<int>(arguments.size()), arguments.data(),
      "give a file of recordings, and perhaps --json",
      [&](const std::filesystem::path& path) { tazuna::replay(path, as_json); });
}
