#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/chat/ledger.hpp"
#include "formats/config/settings.hpp"
#include "io/net/client.hpp"

namespace tazuna {

// Sends turns' spans to an OTLP/HTTP collector, in batches. No turn ever waits for it: what the
// collector does not take, or what finds no room meanwhile, is dropped and counted.
class SpanExporter {
 public:
  explicit SpanExporter(net::Loop& loop) : loop_(loop), wake_(loop) {}

  void start();
  void configure(const std::optional<TracingSettings>& settings);
  void add(const LedgerRow& row);
  // Gives the last batch a moment.
  net::Task<> stop();

  std::int64_t dropped_turns() const { return dropped_turns_; }

 private:
  net::Task<> run();
  net::Task<> send_batch();

  net::Loop& loop_;
  std::optional<TracingSettings> settings_;
  std::unique_ptr<net::Pool> pool_;
  std::unique_ptr<net::Client> client_;  // while it sends
  std::string spans_;
  std::int64_t turns_ = 0;  // in those
  std::int64_t dropped_turns_ = 0;
  bool is_failing_ = false;
  bool is_running_ = false;
  bool is_stopping_ = false;
  net::Signal wake_;
};

}  // namespace tazuna
