#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/chat/error.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// Where a user stands against one limit.
struct Allowance {
  std::int64_t limit = 0;
  std::int64_t remaining = 0;
  Duration reset = {};  // until all of it is back
};

// The tokens that a user was served in one UTC day.
struct DayUsage {
  std::int64_t unix_day = 0;
  Tokens tokens = 0;
};

// What other gateways have counted for a user.
struct PeerUsage {
  DayUsage day = {};
  std::int64_t requests = 0;  // in the minute before it was read
  std::int64_t oldest_unix_ms = 0;
  std::int64_t newest_unix_ms = 0;
};

// Each user's requests in the last minute, and tokens today.
class Quotas {
 public:
  // Counts the request, unless a limit is used up.
  std::optional<Error> admit(const std::string& user, const Limits& limits,
                             std::int64_t now_unix_ms);
  // The refusal, if today's tokens are used up.
  std::optional<Error> check_tokens(const std::string& user, const Limits& limits,
                                    std::int64_t now_unix_ms);
  // For a request that was admitted then, and not served after all.
  void refund(const std::string& user, std::int64_t admitted_unix_ms);
  void charge(const std::string& user, Tokens tokens, std::int64_t now_unix_ms);

  // Nothing, where the user has no such limit.
  std::optional<Allowance> requests(const std::string& user, const Limits& limits,
                                    std::int64_t now_unix_ms);
  std::optional<Allowance> tokens(const std::string& user, const Limits& limits,
                                  std::int64_t now_unix_ms);

  void set_peer_usage(const std::string& user, const PeerUsage& counts) {
    accounts_[user].peer_usage = counts;
  }
  void raise_peer_tokens(const std::string& user, const DayUsage& day);
  // After a write that failed.
  void mark_changed(const std::string& user) { changed_.insert(user); }
  // Each user's day that changed since this was last asked.
  std::vector<std::pair<std::string, DayUsage>> take_changes();

 private:
  struct Account {
    std::deque<std::int64_t> admitted_unix_ms;  // no more than requests_per_minute
    DayUsage day;
    PeerUsage peer_usage;

    std::int64_t requests() const { return std::ssize(admitted_unix_ms) + peer_usage.requests; }
  };

  // With what has run out by now taken off.
  Account& account(const std::string& user, std::int64_t now_unix_ms);

  ByName<Account> accounts_;
  std::set<std::string> changed_;
};

}  // namespace tazuna
