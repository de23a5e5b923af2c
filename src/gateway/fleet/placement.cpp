#include "gateway/fleet/placement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

namespace tazuna {
namespace {

// After that many, a turn would rather wait for a busy engine than try the same one again.
constexpr int setbacks_to_avoid_engine = 2;
constexpr Duration max_outage_for_internal_turn = std::chrono::seconds(3);
constexpr Duration max_wait_for_autocomplete = std::chrono::milliseconds(500);

int setbacks_of(const LiveTurn& live) {
  return live.turn->failures().count() + live.times_turned_away;
}

Duration max_outage_for(const LiveTurn& live, const Settings& settings) {
  return live.kind == TurnKind::client ? settings.retry_wait : max_outage_for_internal_turn;
}

Avoidance avoidance_of(const LiveTurn& live, const Engine& engine) {
  if (&engine == live.failed_on) {
    if (setbacks_of(live) >= setbacks_to_avoid_engine) return Avoidance::for_another_model;
    if (live.times_turned_away > 0) return Avoidance::for_another_engine;
  }
  // Another kind of engine may be unable to go on from where this one was preempted.
  const Engine* last = live.cached_on;
  const bool is_other_kind = live.turn->was_preempted() && last->facts() && engine.facts() &&
                             last->facts()->kind != engine.facts()->kind;
  return is_other_kind || engine.is_silent() ? Avoidance::for_another_engine : Avoidance::none;
}

// A turn keeps its policy over a reload, but goes where its model is served now.
Fleet::Models models_of(const Turn& turn, const Settings& own, const Settings& latest) {
  Fleet::Models models;
  for (const ModelChoice& choice : turn.models()) {
    const auto now = latest.models.find(choice.name);
    const bool is_served = now != latest.models.end() && !now->second.is_router();
    models.push_back(is_served ? &now->second : &own.models.at(choice.name));
  }
  return models;
}

SlotRequest slot_request_for(const LiveTurn& live, const Fleet::Destination& route) {
  // Turns that may have crashed the engine go first when it recovers, so that they run alone.
  SlotRequest slot_request{
      .engines = route.engines,
      .urgency = live.turn->failures().count() + (live.turn->plan().is_autocomplete ? 1 : 0)};
  if (live.cached_on) slot_request.preferred = live.cached_on->id();
  return slot_request;
}

WaitCause cause_of_wait(const Fleet& fleet, const Fleet::Destination& route,
                        const Queue::Entry& entry) {
  if (!route.outage) return entry.cause_of_wait();
  return fleet[route.engines.front()].is_drained() ? WaitCause::engine_drained
                                                   : WaitCause::engine_down;
}

std::string_view limit_behind(std::optional<WaitCause> cause) {
  if (cause == WaitCause::user_limit) return "your limits.concurrent";
  return cause == WaitCause::team_limit ? "your team's limits.concurrent" : "the slots";
}

Error waited_too_long(const LiveTurn& live, Duration max_wait) {
  if (live.turn->plan().is_autocomplete) {
    return {.code = ErrorCode::queue_timeout,
            .message =
                "No slot is free, and a late autocomplete is useless. The operator can give "
                "it a model of its own.",
            .is_final = true};
  }
  return {
      ErrorCode::queue_timeout,
      fmt::format("The request got no slot within {:g} s. Send it again later; the operator "
                  "can raise {}, or queue.max_wait.{}.",
                  std::chrono::duration<double>(max_wait).count(), limit_behind(live.waits.cause()),
                  priority_names.of(live.turn->plan().priority))};
}

}  // namespace

net::Task<Placement> wait_for_slot(LiveTurn& live, Queue::Entry& entry, const Settings& settings,
                                   const Fleet& fleet) {
  const Plan& plan = live.turn->plan();
  const Duration max_wait =
      plan.is_autocomplete ? max_wait_for_autocomplete : settings.queue.max_wait[plan.priority];
  const Duration max_outage = max_outage_for(live, settings);
  net::Alarm alarm(fleet.loop(), [&] { live.legs_wake.notify(); });
  Placement placement;
  std::optional<SlotRequest> made;

  while (!live.turn->is_over() && (!made || !entry.engine())) {
    placement.as_of = fleet.settings();
    const Fleet::Models models = models_of(*live.turn, settings, *placement.as_of);
    const Fleet::Destination route =
        fleet.route(models, [&](const Engine& it) { return avoidance_of(live, it); });
    placement.model = route.model;
    live.usable_engines.clear();
    for (const ModelSettings* model : models) {
      std::ranges::copy(fleet.engines_of(*model), std::back_inserter(live.usable_engines));
    }
    // A slot can be given and taken again before the turn wakes.
    if (SlotRequest slot_request = slot_request_for(live, route);
        slot_request != made || !entry.is_waiting()) {
      entry.wait(made.emplace(std::move(slot_request)));
      continue;
    }

    live.outage.run(route.outage.has_value());
    live.wait_for(cause_of_wait(fleet, route, entry));
    Duration left = Duration::max();
    if (plan.is_autocomplete) {
      left = max_wait - live.waited();
    } else if (!live.turn->has_had_leg() && !route.outage) {
      // An outage has its own limit, since a large model takes minutes to load.
      left = max_wait - (live.waited() - live.waits.total_of_outages(live.age()));
    }
    if (route.outage) {
      left =
          std::min(left, fleet.max_wait_for_recovery(models, max_outage) - live.outage.elapsed());
    }
    if (left <= Duration() || live.kind == TurnKind::internal_no_wait) {
      live.turn->fail(route.outage.value_or(waited_too_long(live, max_wait)));
      break;
    }
    if (left != Duration::max()) alarm.set(left);
    co_await live.legs_wake.wait();
  }
  live.outage.run(false);
  live.wait_for(std::nullopt);
  co_return placement;
}

net::Task<> back_off(net::Loop& loop, LiveTurn& live, const Settings& settings) {
  const bool cannot_wait =
      live.kind == TurnKind::internal_no_wait ||
      (live.turn->plan().is_autocomplete && live.waited() >= max_wait_for_autocomplete);
  const bool was_turned_away = live.times_turned_away > 0;
  if (cannot_wait || (was_turned_away && live.outage.elapsed() >= max_outage_for(live, settings))) {
    live.turn->fail(live.turn->error());
    co_return;
  }
  bool is_over = false;
  net::Alarm alarm(loop, [&] {
    is_over = true;
    live.legs_wake.notify();
  });
  alarm.set(back_off_after(setbacks_of(live)));
  live.wait_for(WaitCause::retry);
  live.outage.run(was_turned_away);
  while (!is_over && !live.turn->is_over()) co_await live.legs_wake.wait();
  live.outage.run(false);
  live.wait_for(std::nullopt);
}

}  // namespace tazuna
