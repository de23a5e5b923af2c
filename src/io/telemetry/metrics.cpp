#include "io/telemetry/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <tuple>

namespace tazuna {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;
using prometheus::Registry;

constexpr std::string_view unlisted = "(other)";

Family<Counter>& counter(Registry& registry, const std::string& name, const std::string& help) {
  return prometheus::BuildCounter().Name("tazuna_" + name + "_total").Help(help).Register(registry);
}

ByPriority<Histogram*> times(Registry& registry, const std::string& name, const std::string& help) {
  const Histogram::BucketBoundaries seconds = {0.01, 0.03, 0.1, 0.3, 1,    3,
                                               10,   30,   100, 300, 1000, 3000};
  auto& family = prometheus::BuildHistogram()
                     .Name("tazuna_" + name + "_seconds")
                     .Help(help)
                     .Register(registry);
  ByPriority<Histogram*> histograms{};
  for (const Priority priority : priorities) {
    histograms[priority] =
        &family.Add({{"priority", std::string(priority_names.of(priority))}}, seconds);
  }
  return histograms;
}

void observe(Histogram* histogram, Duration duration) {
  histogram->Observe(std::chrono::duration<double>(duration).count());
}

void add_gauges(Registry& registry, const Gauges& now) {
  const auto set = [&](const std::string& name, const std::string& help,
                       const prometheus::Labels& labels, int value) {
    prometheus::BuildGauge()
        .Name("tazuna_" + name)
        .Help(help)
        .Register(registry)
        .Add(labels)
        .Set(value);
  };
  for (const Priority priority : priorities) {
    const prometheus::Labels labels = {{"priority", std::string(priority_names.of(priority))}};
    set("queue_depth", "Turns that wait for a slot", labels, now.waiting[priority]);
    set("running_turns", "Turns that hold a slot", labels, now.running[priority]);
  }
  for (const EngineGauges& engine : now.engines) {
    const prometheus::Labels labels = {{"engine", engine.name}};
    set("engine_up", "1 if the engine answers", labels, engine.is_up ? 1 : 0);
    set("engine_drained", "1 if the operator drained it", labels, engine.is_drained ? 1 : 0);
    set("engine_slots", "Legs that it can run at once", labels, engine.slots);
    set("engine_trusted_slots", "Of those, how many it is given while it recovers", labels,
        engine.trusted_slots);
    set("engine_leased_slots", "Of those, this gateway's", labels,
        engine.leased.value_or(engine.slots));
    set("engine_busy_slots", "Legs that it runs", labels, engine.busy);
  }
  set("store_failing", "1 while the store cannot be written", {}, now.store_is_failing ? 1 : 0);
  counter(registry, "store_failures", "Tries to write that failed")
      .Add({})
      .Increment(static_cast<double>(now.store_failures));
  counter(registry, "store_dropped_writes", "Writes that found no room to wait, or were refused")
      .Add({})
      .Increment(static_cast<double>(now.dropped_writes));
  counter(registry, "dropped_traces", "Turns whose spans the collector did not get")
      .Add({})
      .Increment(static_cast<double>(now.dropped_traces));
}

}  // namespace

struct Metrics::State {
  // Looking a series up by its labels costs more than the rest of a turn's counting.
  struct Series {
    Counter& turns;
    Counter& prompt;
    Counter& thinking;
    Counter& answer;
    Counter& generated;
    Counter& cached;
    Counter& reread;
  };

  Series& series_of(std::string_view user, std::string_view model, Status status) {
    if (!users.contains(user) && users.size() < max_labelled_users) users.emplace(user);
    if (!users.contains(user)) user = unlisted;
    if (const auto found = series.find(std::tuple(user, model, status)); found != series.end()) {
      return found->second;
    }
    const auto add = [&](Family<Counter>& family, const char* label,
                         std::string_view value) -> Counter& {
      return family.Add({{"user", std::string(user)},
                         {"model", std::string(model)},
                         {label, std::string(value)}});
    };
    const prometheus::Labels whose = {{"user", std::string(user)}, {"model", std::string(model)}};
    count_early_exit(model, {});  // so that its series start at 0
    const Series fresh{add(turns, "status", name_of(status)),
                       add(tokens, "kind", "prompt"),
                       add(tokens, "kind", "thinking"),
                       add(tokens, "kind", "answer"),
                       generated.Add(whose),
                       cached.Add(whose),
                       reread.Add(whose)};
    return series.emplace(std::tuple(user, model, status), fresh).first->second;
  }

  void count_early_exit(std::string_view model, const EarlyExitOutcome& outcome) {
    const auto add = [&](auto& family, const char* label, const char* value, Tokens amount) {
      family.Add({{"model", std::string(model)}, {label, value}})
          .Increment(static_cast<double>(amount));
    };
    const auto stop = outcome.audited_stop();
    // A counter cannot fall, so a turn that was estimated to lose tokens has a kind of its own.
    add(early_exit_tokens, "kind", "saved", std::max<Tokens>(outcome.spared_tokens, 0));
    add(early_exit_tokens, "kind", "lost", std::max<Tokens>(-outcome.spared_tokens, 0));
    add(early_exit_tokens, "kind", "trial", outcome.trial_tokens);
    add(early_exit_tokens, "kind", "would_save", stop ? stop->spared_tokens : 0);
    add(early_exits, "result", "cut", outcome.settled_at ? 1 : 0);
    add(early_exits, "result", "audit_same", stop && !stop->changed ? 1 : 0);
    add(early_exits, "result", "audit_changed", stop && stop->changed ? 1 : 0);
  }

  Registry registry;
  Family<Counter>& turns = counter(registry, "turns", "Turns that ended, by status");
  Family<Counter>& tokens = counter(registry, "tokens", "Tokens of those turns, by kind");
  // These three overlap with `tokens`, so as further kinds they would spoil its sum.
  Family<Counter>& generated =
      counter(registry, "generated_tokens", "All that engines generated for them, kept or not");
  Family<Counter>& cached =
      counter(registry, "cached_tokens", "Tokens of their prompts that were in an engine's cache");
  Family<Counter>& reread =
      counter(registry, "reread_tokens", "Tokens that their later legs had to read");
  Family<Counter>& ceilings =
      counter(registry, "ceilings", "Thoughts that reached their ceiling, by what set it");
  Family<Counter>& legs = counter(registry, "legs", "Their legs, by what ended each");
  Family<Counter>& early_exits =
      counter(registry, "early_exits", "Thoughts that settled: cut, or audited to their end");
  Family<Counter>& early_exit_tokens =
      counter(registry, "early_exit_tokens", "What early exits saved, and what their trials cost");
  Family<Counter>& observed =
      counter(registry, "observed", "What guards under `observe` would have done to replies");
  // A user's series in `turns` appears at 1, so an alert on that would miss their first failure.
  Family<Counter>& outcomes = counter(registry, "outcomes", "Turns of all users, by status");
  std::map<Status, Counter*> outcome_of;
  Family<Counter>& auth_failures =
      counter(registry, "failed_authentications", "Requests with no valid key");
  Family<Counter>& reloads = counter(registry, "reloads", "Reloads of the configuration");
  ByPriority<Histogram*> waits = times(registry, "queue_wait", "A turn's wait for slots");
  ByPriority<Histogram*> first_tokens =
      times(registry, "time_to_first_token", "From arrival to the engine's first token");
  ByPriority<Histogram*> durations = times(registry, "turn_duration", "From arrival to the end");

  std::set<std::string, std::less<>> users;
  std::map<std::tuple<std::string, std::string, Status>, Series, std::less<>> series;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {
  // An alert sees no increase in a series that has only just appeared.
  for (const char* listener : {"client", "admin"})
    state_->auth_failures.Add({{"listener", listener}});
  for (const std::string& status : names_of(status_names)) {
    state_->outcome_of[*status_names.find(status)] = &state_->outcomes.Add({{"status", status}});
  }
  for (const std::string& guard : names_of(guard_names)) {
    state_->observed.Add({{"guard", guard}, {"action", "reject"}});
  }
  for (const char* outcome : {"ok", "failed"}) state_->reloads.Add({{"outcome", outcome}});
  for (const std::string& reason : names_of(ceiling_reason_names)) {
    state_->ceilings.Add({{"ceiling_reason", reason}});
  }
}

Metrics::~Metrics() = default;

void Metrics::count_turn(const LedgerRow& row, const Settings& settings) {
  const Tally& tally = row.tally;
  const auto& series = state_->series_of(
      row.user, settings.models.contains(row.model) ? row.model : unlisted, row.status);
  series.turns.Increment();
  state_->outcome_of.at(row.status)->Increment();
  series.prompt.Increment(static_cast<double>(tally.prompt_tokens));
  series.thinking.Increment(static_cast<double>(tally.new_thinking_tokens()));
  series.answer.Increment(static_cast<double>(tally.new_answer_tokens()));
  series.generated.Increment(static_cast<double>(row.generated_tokens()));
  series.cached.Increment(static_cast<double>(tally.cached_tokens.value_or(0)));
  series.reread.Increment(static_cast<double>(tally.reread_tokens.value_or(0)));
  if (tally.thought_end == ThoughtEnd::ceiling && tally.ceiling_reason) {
    const std::string reason(ceiling_reason_names.of(*tally.ceiling_reason));
    state_->ceilings.Add({{"ceiling_reason", reason}}).Increment();
  }
  if (tally.early_exit) state_->count_early_exit(row.model, *tally.early_exit);
  for (const LegRecord& leg : tally.legs) {
    state_->legs.Add({{"engine", leg.engine}, {"end", std::string(name_of(leg.end))}}).Increment();
  }
  for (const Observed& it : row.observed) {
    state_->observed
        .Add({{"guard", std::string(guard_names.of(it.guard))},
              {"action", std::string(observed_action_names.of(it.action))}})
        .Increment();
  }
  if (!row.was_planned) return;
  observe(state_->waits[row.priority], row.waited);
  observe(state_->durations[row.priority], row.took);
  if (tally.first_token) observe(state_->first_tokens[row.priority], *tally.first_token);
}

void Metrics::count_failed_authentication(std::string_view listener) {
  state_->auth_failures.Add({{"listener", std::string(listener)}}).Increment();
}

void Metrics::count_reload(bool succeeded) {
  state_->reloads.Add({{"outcome", succeeded ? "ok" : "failed"}}).Increment();
}

std::string Metrics::text(const Gauges& gauges) const {
  Registry moment;
  add_gauges(moment, gauges);
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(state_->registry.Collect()) + serializer.Serialize(moment.Collect());
}

}  // namespace tazuna
