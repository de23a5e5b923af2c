// Runs the gateway's own scheduler and learner on a simulated engine, under a virtual clock.
//
//   simulate PATH   PATH is a CSV of lengths, or a folder with servegen_r1_sampled.csv

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "core/budget/learner.hpp"
#include "core/schedule/scheduler.hpp"
#include "data.hpp"

namespace tazuna {
namespace {

constexpr int slots = 16;
constexpr Duration step = std::chrono::milliseconds(100);
constexpr Tokens tokens_per_step = 4;     // 40 a second, in each slot
constexpr Tokens prefill_per_step = 800;  // 8,000 a second
constexpr double load = 0.85;
constexpr double mean_burst = 8;
constexpr std::size_t jobs_per_run = 20'000;
constexpr unsigned runs = 20;
constexpr Tokens long_job_tokens = 10'000;

enum class Policy : std::uint8_t { first_come, plain_priority, tazuna };

struct Job {
  const Thought* lengths;
  Priority priority;
  Time arrived;

  HistogramKey subject = {};
  Tokens grant = 0;
  Tokens generated = 0;
  Tokens to_prefill = 0;
  Tokens prefilled_again = 0;
  std::optional<Time> started = {};
  std::optional<Time> finished = {};

  Tokens tokens() const { return std::max<Tokens>(lengths->tokens + lengths->answer_tokens, 1); }
};

double steps_of(Tokens prefilled, Tokens generated) {
  return (static_cast<double>(prefilled) / prefill_per_step) +
         (static_cast<double>(generated) / tokens_per_step);
}

double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

ByName<std::vector<const Thought*>> by_user(const std::vector<Thought>& thoughts) {
  ByName<std::vector<const Thought*>> users;
  for (const Thought& thought : thoughts) users[thought.user].push_back(&thought);
  return users;
}

// A third of the users are interactive, and send turns singly. The rest send batch, in bursts.
std::vector<Job> make_jobs(const std::vector<Thought>& thoughts, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::vector<const Thought*>> users;
  for (auto& [name, rows] : by_user(thoughts)) users.push_back(std::move(rows));
  std::ranges::shuffle(users, random);

  double work = 0;
  for (const Thought& it : thoughts) {
    work += steps_of(it.prompt_tokens, it.tokens + it.answer_tokens);
  }
  // At this load, the time in which each user sends as many turns as it has rows.
  const double cycle_ms = work / slots / load * step.count();
  const double end_ms = cycle_ms * jobs_per_run / static_cast<double>(thoughts.size());

  std::vector<Job> jobs;
  for (std::size_t user = 0; user < users.size(); ++user) {
    const auto& rows = users[user];
    const Priority priority = user % 3 == 0 ? Priority::interactive : Priority::batch;
    const double burst = priority == Priority::batch ? mean_burst : 1;
    std::exponential_distribution gap(static_cast<double>(rows.size()) / burst / cycle_ms);
    std::uniform_int_distribution<std::size_t> row(0, rows.size() - 1);
    std::bernoulli_distribution burst_ends(1 / burst);
    for (double at = gap(random); at < end_ms; at += burst_ends(random) ? gap(random) : 0) {
      jobs.push_back({rows[row(random)], priority, Time(std::lround(at))});
    }
  }
  std::ranges::sort(jobs, {}, &Job::arrived);
  return jobs;
}

// A preempted turn finds nothing in the engine's cache, which is the worst case.
class Simulation {
 public:
  Simulation(Policy policy, std::vector<Job> jobs) : policy_(policy), jobs_(std::move(jobs)) {
    scheduler_.set_slots(0, slots);
  }

  // Until all jobs are done, or `is_over` says so of one that just finished.
  const std::vector<Job>& run(const std::function<bool(const Job&)>& is_over) {
    auto next = jobs_.begin();
    for (bool over = false; !over && (next != jobs_.end() || !open_.empty()); now_ += step) {
      while (next != jobs_.end() && next->arrived <= now_) admit(*next++);
      while (const auto decision = scheduler_.decide(now_)) carry_out(*decision);
      std::erase_if(running_, [&](TurnId id) {
        Job& job = *open_.at(id);
        if (advance(id, job)) return false;
        over = over || is_over(job);
        return true;
      });
    }
    return jobs_;
  }

 private:
  // The two baselines are the same scheduler, told less.
  void admit(Job& job) {
    job.subject = {"model", job.lengths->user, shape_of(job.lengths->prompt_tokens, false, false)};
    const FirstGrant grant = learner_.first_grant(job.subject, {.min = 1});
    job.grant = grant.tokens;
    Ticket ticket{.user = "anyone"};
    if (policy_ != Policy::first_come) ticket.priority = job.priority;
    if (policy_ == Policy::tazuna) {
      ticket = {job.lengths->user, job.priority, {}, job.lengths->prompt_tokens, grant.typical};
    }
    const TurnId id = scheduler_.add(ticket, now_);
    open_[id] = &job;
    scheduler_.wait(id, {.engines = {0}});
  }

  void carry_out(const Scheduler::Assignment& decision) {
    if (decision.preempted) {
      std::erase(running_, *decision.preempted);
      scheduler_.wait(*decision.preempted, {.engines = {0}});
    }
    Job& job = *open_.at(decision.turn);
    const Tokens context = job.lengths->prompt_tokens + job.generated;
    if (job.started) job.prefilled_again += context - job.to_prefill;
    job.to_prefill = context;
    job.started = job.started.value_or(now_);
    running_.push_back(decision.turn);
    scheduler_.report(decision.turn, {.preemption_cost = preemption_cost()}, now_);
  }

  // Returns whether the job goes on.
  bool advance(TurnId id, Job& job) {
    const Tokens prefilled = std::min(job.to_prefill, prefill_per_step);
    job.to_prefill -= prefilled;
    const Tokens made = tokens_per_step * (prefill_per_step - prefilled) / prefill_per_step;
    job.generated += made;
    scheduler_.report(id, {.tokens = made, .preemption_cost = preemption_cost()}, now_);
    if (job.generated < job.tokens()) return true;

    job.finished = now_ + step;
    learner_.observe(job.subject, job.grant, job.lengths->tokens, true);
    scheduler_.remove(id);
    open_.erase(id);
    return false;
  }

  PreemptionCost preemption_cost() const {
    return policy_ == Policy::tazuna ? PreemptionCost::nothing : PreemptionCost::reply;
  }

  Policy policy_;
  std::vector<Job> jobs_;
  Scheduler scheduler_{1};
  Learner learner_;
  std::unordered_map<TurnId, Job*> open_;
  std::vector<TurnId> running_;
  Time now_ = {};
};

double mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

struct Outcome {
  std::vector<double> interactive_waits;
  std::vector<double> completions;
  std::vector<double> long_completions;
  std::vector<double> mean_of_each_run;
  double work = 0;
  double wasted = 0;

  void add_run(const std::vector<Job>& jobs) {
    for (const Job& job : jobs) add(job);
    mean_of_each_run.push_back(mean(std::span(completions).last(jobs.size())));
  }

  void add(const Job& job) {
    if (job.priority == Priority::interactive) {
      interactive_waits.push_back(seconds(*job.started - job.arrived));
    }
    completions.push_back(seconds(*job.finished - job.arrived));
    if (job.tokens() >= long_job_tokens) long_completions.push_back(completions.back());
    work += steps_of(job.lengths->prompt_tokens, job.tokens());
    wasted += steps_of(job.prefilled_again, 0);
  }
};

// The gain depends on how long the queue grows, which differs much from run to run.
void print_spread(const Outcome& outcome, const Outcome& baseline) {
  std::vector<double> ratios(runs);
  std::ranges::transform(outcome.mean_of_each_run, baseline.mean_of_each_run, ratios.begin(),
                         std::divides());
  std::ranges::sort(ratios);
  fmt::print("mean completion in single runs: {:.2f}x to {:.2f}x, median {:.2f}x\n", ratios.front(),
             ratios.back(), ratios[runs / 2]);
}

void compare_policies(const std::vector<Thought>& thoughts) {
  fmt::print("{:<26}{:>24}{:>20}{:>20}{:>9}\n", "seconds", "interactive wait, p95",
             "mean completion", "long jobs", "wasted");
  std::optional<Outcome> baseline;
  for (const auto& [policy, name] : {std::pair{Policy::first_come, "first come, first served"},
                                     {Policy::plain_priority, "plain priority"},
                                     {Policy::tazuna, "Tazuna"}}) {
    Outcome outcome;
    for (unsigned seed = 1; seed <= runs; ++seed) {
      Simulation simulation(policy, make_jobs(thoughts, seed));
      outcome.add_run(simulation.run([](const Job&) { return false; }));
    }
    if (!baseline) baseline = outcome;
    std::vector<double>& waits = outcome.interactive_waits;
    std::ranges::sort(waits);
    const auto beside_baseline = [&](std::vector<double> Outcome::* times) {
      return fmt::format("{:.0f} ({:.2f}x)", mean(outcome.*times),
                         mean(outcome.*times) / mean(*baseline.*times));
    };
    fmt::print("{:<26}{:>24.1f}{:>20}{:>20}{:>8.2f}%\n", name, waits.at(waits.size() * 95 / 100),
               beside_baseline(&Outcome::completions), beside_baseline(&Outcome::long_completions),
               100 * outcome.wasted / outcome.work);
    if (policy == Policy::tazuna) print_spread(outcome, *baseline);
  }
}

// The users with the shortest and the longest turns each send a backlog of the same many tokens.
void compare_shares(const std::vector<Thought>& thoughts) {
  constexpr Tokens backlog_tokens = 5'000'000;
  const auto users = by_user(thoughts);
  const auto [brief, lengthy] = std::ranges::minmax_element(users, {}, [](const auto& user) {
    std::vector<double> lengths;
    lengths.reserve(user.second.size());
    for (const Thought* it : user.second) lengths.push_back(static_cast<double>(it->tokens));
    return mean(lengths);
  });

  std::vector<Job> jobs;
  ByName<int> unfinished;
  for (const auto& user : {lengthy, brief}) {
    for (Tokens sent = 0; sent < backlog_tokens; sent += jobs.back().tokens()) {
      const auto row = static_cast<std::size_t>(unfinished[user->first]++) % user->second.size();
      jobs.push_back({user->second[row], Priority::batch, Time()});
    }
  }
  Simulation simulation(Policy::tazuna, std::move(jobs));
  ByName<double> served;
  for (const Job& job :
       simulation.run([&](const Job& it) { return --unfinished[it.lengths->user] <= slots; })) {
    served[job.lengths->user] += static_cast<double>(job.generated);
  }
  const double share = 100 * served[brief->first] / (served[brief->first] + served[lengthy->first]);
  fmt::print(
      "two backlogged users: {:.1f}% of the tokens to the one with the shortest turns, "
      "{:.1f}% to the one with the longest\n",
      share, 100 - share);
}

void simulate(const std::filesystem::path& path) {
  const auto thoughts = read_lengths(is_directory(path) ? path / "servegen_r1_sampled.csv" : path);
  compare_policies(thoughts);
  compare_shares(thoughts);
}

}  // namespace
}  // namespace tazuna

int main(int argc, char** argv) {
  return tazuna::for_each_path(argc, argv, "give the data's folder, or a .csv of lengths",
                               tazuna::simulate);
}
