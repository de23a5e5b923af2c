#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/ledger.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// Past this many, users share one label.
inline constexpr std::size_t max_labelled_users = 200;

struct EngineGauges {
  std::string name;
  bool is_up = false;
  bool is_drained = false;
  int slots = 0;
  int trusted_slots = 0;
  int busy = 0;
  std::optional<int> leased = {};
};

// What holds at the moment of a scrape.
struct Gauges {
  ByPriority<int> running = {};
  ByPriority<int> waiting = {};
  std::vector<EngineGauges> engines = {};
  bool store_is_failing = false;
  std::int64_t store_failures = 0;
  std::int64_t dropped_writes = 0;
  std::int64_t dropped_traces = 0;
};

// What Prometheus reads. No label takes its values from a request.
class Metrics {
 public:
  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void count_turn(const LedgerRow& row, const Settings& settings);
  void count_failed_authentication(std::string_view listener);
  void count_reload(bool succeeded);

  std::string text(const Gauges& gauges) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tazuna
