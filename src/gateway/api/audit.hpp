#pragma once

#include <cstdint>
#include <string_view>

#include "base/chat/ledger.hpp"
#include "io/net/exchange.hpp"
#include "io/store/notices.hpp"
#include "io/telemetry/metrics.hpp"

// What goes on record in the log.

namespace tazuna {

void log_turn(const LedgerRow& row);
void log_notice(const Notice& notice);

// Failed authentication. Anyone can cause it, so a flood is counted, and drowns no other line.
class AuthFailures {
 public:
  explicit AuthFailures(Metrics& metrics) : metrics_(metrics) {}

  // `user` holds the key, if it was ever valid.
  void record(const net::Exchange& exchange, std::string_view listener, std::string_view reason,
              std::string_view user = {});

 private:
  Metrics& metrics_;
  std::int64_t second_ = 0;
  int logged_ = 0;
  std::int64_t unlogged_ = 0;
};

}  // namespace tazuna
